#include "e2e/simulation/model_fleet.h"

#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::Ensure;
using api::Json;

api::Key ClusterKey(std::string name) {
  return {.resource = std::string(api::kClusters), .name = std::move(name)};
}

}  // namespace

Json At(api::JsonPath path, Json value) {
  Json object;
  Ensure(object, path) = std::move(value);
  return object;
}

void ModelFleet::Assemble() {
  StartHub(hub, hub_store, "hub");
  for (const char* name : {"oslo", "paris", "tokyo"}) Join(name);
}

void ModelFleet::RestartHub(base::Duration down_for) {
  Record("hub", "crashes");
  hub.reset();
  clock.Advance(down_for);
  StartHub(hub, hub_store, "hub");
}

void ModelFleet::Heal() {
  for (auto& [name, member] : members) {
    member.Partition(false);
    member.SetFaultPercent(0);
    PatchCluster(name, At({"spec", "paused"}, false));
  }
}

void ModelFleet::PatchCluster(const std::string& name, const Json& patch) {
  Write("user", *hub->api, ClusterKey(name), patch, "patch");
}

void ModelFleet::LetTimePass() {
  clock.Advance(
      clock.Jitter(Draw<base::Duration>({0ms, 5ms, 5ms, 20ms, 20ms, 300ms, 300ms, 2s, 2s, 20s, 20s, 150s})));
}

void ModelFleet::StartHub(std::optional<Hub>& slot, store::Store& store, const std::string& name) {
  Hub& started = slot.emplace(store, clock);
  if (&slot == &hub)
    started.changes =
        started.registry.Observe([this](const registry::Change& change) { HubChanged(change); });
  clock.Run(started.registry.Open());
  const client::Connector connect = [this, name](const client::Endpoint& endpoint) {
    return members.at(endpoint.token)
        .Connect(std::bind_front(&ModelFleet::HubSends, this, name, endpoint.token));
  };
  started.manager.emplace(started.registry, clock, connect,
                          sync::Federation{.uid = "simulated", .digest_key = "key"});
  started.api.emplace(started.registry, clock);
}

void ModelFleet::Join(const std::string& name) {
  ModelMember& member = members.try_emplace(name, clock).first->second;
  clock.Run(member.Open());
  member_changes_.push_back(member.Registry().Observe(
      [this, name](const registry::Change& change) { MemberChanged(name, change); }));
  const api::Key credentials{std::string(api::kSecrets), std::string(api::kSystemNamespace), name};
  Json secret = api::JsonObject{{"apiVersion", "v1"}, {"kind", "Secret"}};
  Ensure(secret, {"metadata", "name"}) = name;
  Ensure(secret, {"data", "token"}) = base::EncodeBase64(name);
  Write("user", *hub->api, credentials, secret, "apply");
  const Json cluster = api::ParseYaml(fmt::format(R"(
apiVersion: federation/v1beta1
kind: Cluster
metadata: {{name: {0}, labels: {{zone: {1}}}}}
spec:
  serverAddressByClientCIDRs: [{{clientCIDR: 0.0.0.0/0, serverAddress: "https://{0}.invalid"}}]
  secretRef: {{name: {0}}})",
                                                  name, Draw({"a", "b"})));
  Write("user", *hub->api, ClusterKey(name), cluster, "apply");
}

void ModelFleet::Write(std::string_view who, server::Api& api, const api::Key& key, const Json& body,
                       std::string_view how) {
  std::string_view version = key.resource.ends_with(".apps") ? "apps/v1" : "v1";
  if (key.resource == api::kClusters) version = api::kFederationVersion;
  client::Request request{.method = "PATCH",
                          .target = client::PathOf(version, key),
                          .body = api::Serialize(body),
                          .content_type = "application/merge-patch+json"};
  if (how == "patch-status") {
    request.target += "/status";
  } else if (how == "apply") {
    request.target += "?fieldManager=user&force=true";
    request.content_type = "application/apply-patch+yaml";
  } else if (how != "patch") {
    request = {.method = how == "delete" ? "DELETE" : "POST",
               .target = how == "delete" ? request.target : client::PathOf(version, {key.resource, key.ns}),
               .body = request.body};
  }
  const server::Response response = clock.Run(Ask(api, request));
  Record(who, fmt::format("{} ({})", how, response.code), key,
         key.ns.empty() && how == "create" ? "" : request.body);
  if (response.code >= 500 || response.code == 400) throw std::logic_error(response.body);
}

void ModelFleet::Record(std::string_view who, std::string_view what, const api::Key& key,
                        std::string_view detail) {
  const auto seconds = std::chrono::duration<double>(clock.Now().time_since_epoch()).count();
  // UIDs are the one thing that a seed does not fix.
  transcript += fmt::format("{:.3f} {} {} {}/{}/{} {}\n", seconds, who, what, key.resource, key.ns, key.name,
                            detail.substr(0, detail.find("\"uid\"")));
}

}  // namespace kubefed::e2e
