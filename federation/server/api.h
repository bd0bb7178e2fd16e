#pragma once

#include <functional>
#include <memory>
#include <string>

#include "federation/base/clock.h"
#include "federation/base/metrics.h"
#include "federation/registry/computed_request.h"
#include "federation/registry/registry.h"
#include "federation/server/http/http.h"
#include "federation/server/replication.h"

namespace kubefed::server {

// Answers any authenticated user, and writes nothing. It may throw StatusError. The request outlives the
// Task.
using ComputedResource = std::function<base::Task<api::Json>(const registry::ComputedRequest&)>;
using MetricsSource = std::function<base::Task<>(base::Exposition&)>;

struct ApiOptions {
  // Signs service-account tokens. Empty: none is issued or accepted.
  std::string token_signing_key;
  // Gets a line of JSON for each write.
  std::function<void(std::string_view line)> audit;
  // Awaited when a client may be looking for a kind or a field that the members have just gained.
  std::function<base::Task<>()> refresh_kinds;
  // A member's document at /openapi/v3/PATH, or null. It has the descriptions that the hub does not keep.
  std::function<base::Task<api::Json>(std::string path)> fetch_openapi;
  // Why objects of this resource may not be listed or watched now. Empty if they may.
  std::function<std::string(std::string_view resource)> withhold;
  Replication* replication = nullptr;  // If replicas share the store.
  size_t max_requests_in_flight = 1000;
};

// The Kubernetes API over an open registry, with no sockets: HttpsServer drives it, and so can a test.
class Api {
 public:
  Api(registry::Registry& registry, base::Clock& clock, ApiOptions options = {});
  ~Api();

  // `path` is whole: "/apis/federation/v1beta1/deliveries".
  void AddComputed(std::string method, std::string path, ComputedResource resource);
  // Adds to /metrics.
  void AddMetrics(MetricsSource source);
  // For a replica that stops leading: forgets those two, and ends with a 503 each request that waits for one
  // of them or for the members' kinds.
  void DropComputed();

  // Whose request it is, if anyone's. The body is not needed.
  [[nodiscard]] std::optional<auth::User> Authenticate(const Request& request) const;
  // Throws StatusError if it is nobody's, even once this replica knows the newest service accounts.
  base::Task<> RequireCaller(const Request& request);

  // Never throws. It suspends only to write, compute or ask members. Destroy its Tasks before the Api.
  base::Task<Response> Handle(Request request);

  // For shutting down: ends every watch, and makes /readyz fail.
  void Drain();

 private:
  class Handler;
  std::unique_ptr<Handler> handler_;
};

}  // namespace kubefed::server
