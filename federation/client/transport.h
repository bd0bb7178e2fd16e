#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "federation/api/json/json.h"
#include "federation/api/json/status.h"
#include "federation/base/task.h"
#include "federation/base/timestamp.h"

namespace kubefed::client {

// How to reach one API server. Certificates and keys are PEM.
struct Endpoint {
  std::string server;     // May end in a path prefix.
  std::string authority;  // The only trust roots. Empty: the system's.
  std::string token;
  std::string certificate;
  std::string key;
  std::string tls_server_name;
  std::string proxy_url;  // Empty: none, whatever the environment says.
  bool insecure_skip_tls_verify = false;
  std::vector<std::string> headers;  // Whole lines, for impersonation and basic authentication.

  bool operator==(const Endpoint&) const = default;
};

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, already escaped.
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json";
  // For the whole exchange.
  base::Duration timeout = std::chrono::seconds(30);
  // If set, a 2xx reply is not gathered: this is called when it starts and with each piece of its body.
  // It runs from the event loop, and must not destroy the request's Task.
  std::function<void(std::string_view)> on_data;
  // For a watch: fail if its connection carries nothing for longer than a live one would.
  bool fails_when_silent = false;
  // A gathered reply that is longer fails.
  size_t max_reply_bytes = size_t{64} << 20U;
};

// The reason of a failure whose body was no Status, such as a gateway's page.
inline constexpr std::string_view kNotAStatus = "UnexpectedServerResponse";

struct Response {
  int code = 0;      // Zero: no whole reply came, so a write may or may not have happened.
  std::string body;  // With code zero, the reason in words.
  base::Duration retry_after{};
  bool too_large = false;  // With code zero: it passed Request::max_reply_bytes.

  [[nodiscard]] bool Ok() const { return code >= 200 && code < 300; }
  // The failure in the server's words, or else in ours.
  [[nodiscard]] api::Status Failure() const;
};

// The connection to one API server. Destroying it closes its sockets; destroy its Tasks first.
class Transport {
 public:
  virtual ~Transport() = default;
  // Never throws, never retries a request that may have arrived, and always suspends.
  virtual base::Task<Response> Send(Request request) = 0;
  // Closes every connection, which fails the requests under way. Later ones connect again.
  virtual void Reconnect() {}
};

using Connector = std::function<std::unique_ptr<Transport>(const Endpoint&)>;

}  // namespace kubefed::client
