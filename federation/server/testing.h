#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/manual_clock.h"
#include "federation/server/api.h"
#include "federation/store/memory_store.h"

// For this folder's tests: a whole API in memory. Bodies are written in YAML.
namespace kubefed::server {

inline const std::string kMaps = "/api/v1/namespaces/default/configmaps";
inline const std::string kSecrets = "/api/v1/namespaces/default/secrets";
inline const std::string kNamespaces = "/api/v1/namespaces";
inline const std::string kDeployments = "/apis/apps/v1/namespaces/default/deployments";
inline const std::string kDefinitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
inline const std::string kWidgets = "/apis/example.com/v1/namespaces/default/widgets";
inline constexpr std::string_view kWidgetDefinition = R"(
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: &s {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v2, served: true, storage: false, schema: *s}
)";

struct Reply {
  int code = 0;
  api::Json body;
  std::string warnings;

  [[nodiscard]] std::string Text(api::JsonPath path) const { return std::string(api::StringAt(body, path)); }
  [[nodiscard]] std::string Version() const { return Text({"metadata", "resourceVersion"}); }
  // As compact JSON. Empty if it is absent.
  [[nodiscard]] std::string At(api::JsonPath path) const {
    const api::Json* found = api::Find(body, path);
    return found ? api::Serialize(*found) : "";
  }
  [[nodiscard]] std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const api::Json& item : api::ArrayAt(body, {"items"}))
      names.emplace_back(api::StringAt(item, {"metadata", "name"}));
    return names;
  }
  friend std::ostream& operator<<(std::ostream& out, const Reply& reply) {
    return out << api::Serialize(reply.body);
  }
};

MATCHER_P(Is, code, "") { return arg.code == code; }
MATCHER_P2(Is, code, words, "") { return arg.code == code && arg.Text({"message"}).contains(words); }

// A MemoryStore whose disk can be full.
class FillableStore final : public store::Store {
 public:
  explicit FillableStore(base::Clock& clock) : inner_(clock) {}

  base::Task<api::Revision> Open(std::function<void(store::Entry)> load, store::Watcher watcher) override {
    return inner_.Open(std::move(load), std::move(watcher));
  }
  base::Task<std::optional<api::Revision>> Commit(store::Transaction transaction) override {
    if (full) throw api::Failure(507, "InsufficientStorage", "the disk is full");
    return inner_.Commit(std::move(transaction));
  }

  bool full = false;

 private:
  store::MemoryStore inner_;
};

class ApiTest : public testing::Test {
 protected:
  ApiTest() { Restart(); }

  void Restart() {
    server.reset();
    registry.emplace(store, clock);
    clock.Run(registry->Open());
    server.emplace(*registry, clock,
                   ApiOptions{.token_signing_key = "key",
                              .audit = [this](std::string_view line) { audit.emplace_back(line); },
                              .max_requests_in_flight = 100});
  }

  // Gives the request this test's user.
  base::Task<Response> Start(Request request) {
    if (request.bearer_token.empty()) request.user = user;
    if (request.content_type.empty()) request.content_type = "application/yaml";
    return server->Handle(std::move(request));
  }
  Reply Finish(base::Task<Response> task) {
    Response response = clock.Run(std::move(task));
    while (response.stream && !response.stream->Waits()) {
      const std::string piece = clock.Run(response.stream->Next());
      response.body += piece;
      if (piece.empty()) break;
    }
    Reply reply = {.code = response.code, .body = api::ParseYaml(response.body)};
    for (const auto& [name, value] : response.headers) reply.warnings += name == "Warning" ? value : "";
    return reply;
  }
  Reply Send(Request request) { return Finish(Start(std::move(request))); }

  Reply Get(const std::string& target) { return Send({.target = target}); }
  Reply Post(const std::string& target, std::string_view body) {
    return Send({.method = "POST", .target = target, .body = std::string(body)});
  }
  Reply Put(const std::string& target, const std::string& body) {
    return Send({.method = "PUT", .target = target, .body = body});
  }
  Reply Delete(const std::string& target, const std::string& options = "") {
    return Send({.method = "DELETE", .target = target, .body = options});
  }
  static Request PatchRequest(const std::string& target, std::string_view body,
                              std::string_view type = "merge") {
    return {.method = "PATCH",
            .target = target,
            .content_type = fmt::format("application/{}-patch+json", type),
            .body = api::Serialize(api::ParseYaml(body))};
  }
  Reply Patch(const std::string& target, std::string_view body, std::string_view type = "merge") {
    return Send(PatchRequest(target, body, type));
  }
  Reply Apply(const std::string& target, const std::string& body, const std::string& manager = "test") {
    return Send({.method = "PATCH",
                 .target = target + "?fieldManager=" + manager,
                 .content_type = "application/apply-patch+yaml",
                 .body = body});
  }
  // An object with only a name, and these fields of metadata.
  Reply Make(const std::string& collection, std::string_view name, std::string_view metadata = "") {
    Reply reply = Post(collection, fmt::format("metadata: {{name: {}, {}}}", name, metadata));
    EXPECT_THAT(reply, Is(201));
    return reply;
  }
  void Settle() { clock.Advance(std::chrono::milliseconds(1)); }

  base::ManualClock clock;
  FillableStore store{clock};
  std::optional<registry::Registry> registry;
  std::optional<Api> server;
  const auth::User admin = {"admin", {std::string(auth::kMastersGroup)}};
  auth::User user = admin;
  std::vector<std::string> audit;
};

}  // namespace kubefed::server
