#include "e2e/simulation/world.h"

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/api/yaml.h"
#include "federation/base/crypto.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::Ensure;
using api::Json;

constexpr int kSteps = 80;

api::Key ClusterKey(std::string name) { return {.resource = std::string(api::kClusters), .name = std::move(name)}; }
api::Key NamespaceKey(std::string name) { return {.resource = std::string(api::kNamespaces), .name = std::move(name)}; }

Json At(api::JsonPath path, Json value) {
  Json object;
  Ensure(object, path) = std::move(value);
  return object;
}

}  // namespace

World::World(uint64_t seed) : scheduler_(seed), referee_(scheduler_, members_), store_(scheduler_) {
  StartHub();
  for (const char* name : {"oslo", "paris", "tokyo"}) Join(name);
}

std::vector<std::string> World::Run() {
  for (int step = 0; step < kSteps && referee_.Broken().empty(); ++step) {
    auto& [name, member] = *std::next(members_.begin(), static_cast<int>(scheduler_.Random() % members_.size()));
    const uint64_t chance = scheduler_.Random() % 10;
    if (chance < 2) {
      Disturb(name, member);
    } else if (chance < 4) {
      Meddle(name, member);
    } else {
      UseHub();
    }
    scheduler_.Advance(scheduler_.Jitter(Draw<base::Duration>({0ms, 5ms, 5ms, 20ms, 20ms, 300ms, 300ms, 2s, 2s, 20s, 20s, 150s})));
    if (const api::Key key = DrawKey(); hub_->registry.Find(key)) referee_.CheckStatus(StatusOf(key));
  }
  if (referee_.Broken().empty()) Calm();
  return referee_.Broken();
}

void World::StartHub() {
  Hub& hub = hub_.emplace(store_, scheduler_);
  hub.changes = hub.registry.Observe([this](const registry::Change& change) { referee_.HubChanged(change); });
  scheduler_.Run(hub.registry.Open());
  const client::Connector connect = [this](const client::Endpoint& endpoint) { return members_.at(endpoint.token).Connect(); };
  hub.controller.emplace(hub.registry, scheduler_, connect, sync::Federation{.uid = "simulated", .digest_key = "key"});
  hub.api.emplace(hub.registry, scheduler_);
}

void World::Join(const std::string& name) {
  ModelMember& member = members_.try_emplace(name, scheduler_).first->second;
  scheduler_.Run(member.Open());
  member_changes_.push_back(member.Registry().Observe([this, name](const registry::Change& change) {
    Record(name, !change.after ? "loses" : "has", (change.after ? change.after : change.before)->key,
           change.after ? api::Serialize(api::ObjectAt(change.after->Parse(), {"data"})) + (SourceOf(*change.after).empty() ? "" : " marked") : "");
    referee_.MemberChanged(name, change);
  }));
  const api::Key credentials{std::string(api::kSecrets), std::string(api::kSystemNamespace), name};
  Json secret = NewObject(credentials);
  Ensure(secret, {"data", "token"}) = base::EncodeBase64(name);
  Write("user", *hub_->api, credentials, secret, "apply");
  const Json cluster = api::ParseYaml(fmt::format(R"(
apiVersion: federation/v1beta1
kind: Cluster
metadata: {{name: {0}, labels: {{zone: {1}}}}}
spec:
  serverAddressByClientCIDRs: [{{clientCIDR: 0.0.0.0/0, serverAddress: "https://{0}.invalid"}}]
  secretRef: {{name: {0}}})", name, Draw({"a", "b"})));
  Write("user", *hub_->api, ClusterKey(name), cluster, "apply");
}

void World::UseHub() {
  api::Key key = DrawKey();
  if (!key.ns.empty() && !hub_->registry.Find(NamespaceKey(key.ns))) key = NamespaceKey(key.ns);
  if (scheduler_.Random() % 4 == 0) {
    return Write("user", *hub_->api, key, At({"propagationPolicy"}, Draw({"Background", "Background", "Foreground", "Orphan"})), "delete");
  }
  Json object = NewObject(key);
  if (const std::string_view selector = Draw({"", "", "zone=a", "zone=b"}); !selector.empty()) {
    Ensure(object, {"metadata", "annotations", api::kClusterSelector}) = selector;
  }
  Write("user", *hub_->api, key, object, "apply");
}

void World::Meddle(const std::string& name, ModelMember& member) {
  const api::Key key = DrawKey();
  const api::ObjectPtr there = member.Registry().Find(key);
  const std::string_view deed = Draw({"annotate", "edit", "unlabel", "delete"});
  Json change = there ? Json() : NewObject(key);
  Ensure(change, {"metadata", "annotations", kOwnTurn}) = std::to_string(++turn_);
  if (!there) {
    // No client can close the gap between finding a Namespace empty and deleting it.
    const api::ObjectPtr ns = member.Registry().Find(NamespaceKey(key.ns));
    if (!ns || !referee_.MayBeRemoved(name, *ns)) Write(name, member.Api(), key, change, "create");
    return;
  }
  if (there->deleting || (key.ns.empty() && deed == "delete")) return;
  referee_.Meddled(name, *there, deed == "delete");
  if (deed == "delete") return Write(name, member.Api(), key, At({"preconditions", "uid"}, Json(there->uid)), "delete");
  if (deed == "edit" && !key.ns.empty()) Ensure(change, {"data", "value"}) = "drft";
  if (deed == "unlabel") Ensure(change, {"metadata", "labels", api::kOwnerLabel});
  Write(name, member.Api(), key, change, "patch");
}

void World::Disturb(const std::string& name, ModelMember& member) {
  const std::string_view fault = Draw({"crash", "partition", "flake", "heal", "heal", "relabel", "relabel", "pause"});
  Record(name, fault);
  if (fault == "crash") {
    hub_.reset();
    scheduler_.Advance(Draw<base::Duration>({0s, 1s, 200s}));
    StartHub();
  } else if (fault == "relabel") {
    Write("user", *hub_->api, ClusterKey(name), At({"metadata", "labels", "zone"}, Draw({"a", "b"})), "patch");
  } else {
    member.Partition(fault == "partition");
    member.SetFaultPercent(fault == "flake" ? 25 : 0);
    Write("user", *hub_->api, ClusterKey(name), At({"spec", "paused"}, fault == "pause"), "patch");
  }
}

void World::Calm() {
  for (auto& [name, member] : members_) {
    member.Partition(false);
    member.SetFaultPercent(0);
    Write("user", *hub_->api, ClusterKey(name), At({"spec", "paused"}, false), "patch");
  }
  // Longer than a watch that died in a partition can pass for alive, and a tombstone's grace after that.
  scheduler_.Advance(15min);
  referee_.CheckConverged([this](const api::Key& key) { return StatusOf(key); });
  referee_.Require(hub_->registry.Tombstones().empty(), "tombstones are dropped in the end");

  const bool conflicts = !hub_->controller->Deliveries({}, [](const api::Key&) { return true; }).items.empty();
  std::map<std::string, size_t> writes;
  for (const auto& [name, member] : members_) writes[name] = member.Writes();
  hub_.reset();
  StartHub();
  scheduler_.Advance(2min);
  // After a restart, a name that is taken costs one refused create.
  for (const auto& [name, member] : members_) referee_.Require(conflicts || member.Writes() == writes[name], "a converged fleet makes no writes", name);
}

void World::Write(std::string_view who, server::Api& api, const api::Key& key, const Json& body, std::string_view how) {
  const std::string_view version = key.resource == api::kClusters ? api::kFederationVersion : "v1";
  client::Request request{.method = "PATCH", .target = client::PathOf(version, key), .body = api::Serialize(body), .content_type = "application/merge-patch+json"};
  if (how == "apply") {
    request.target += "?fieldManager=user&force=true";
    request.content_type = "application/apply-patch+yaml";
  } else if (how != "patch") {
    request = {.method = how == "delete" ? "DELETE" : "POST", .target = how == "delete" ? request.target : client::PathOf(version, {key.resource, key.ns}), .body = request.body};
  }
  const server::Response response = scheduler_.Run(Ask(api, request));
  Record(who, fmt::format("{} ({})", how, response.code), key, key.ns.empty() && how == "create" ? "" : request.body);
  referee_.Require(response.code < 500 && response.code != 400, "the simulation's own request is understood: " + response.body);
}

api::Delivery World::StatusOf(const api::Key& key) {
  const api::StringMap query{{"resource", key.resource}, {"namespace", key.ns}, {"name", key.name}};
  return hub_->controller->Deliveries(query, [](const api::Key&) { return true; }).items.at(0);
}

// Few names, so that histories collide.
api::Key World::DrawKey() {
  if (scheduler_.Random() % 6 == 0) return NamespaceKey(Draw({"team-a", "team-b"}));
  return {Draw({"secrets", "configmaps"}), Draw({"default", "team-a", "team-a", "team-b"}), Draw({"one", "one", "two"})};
}

Json World::NewObject(const api::Key& key) {
  Json object = At({"metadata", "name"}, Json(key.name));
  Ensure(object, {"apiVersion"}) = "v1";
  if (key.ns.empty()) {
    Ensure(object, {"kind"}) = "Namespace";
    return object;
  }
  Ensure(object, {"kind"}) = key.resource == api::kSecrets ? "Secret" : "ConfigMap";
  // Four digits are valid base64 too.
  Ensure(object, {"data", "value"}) = fmt::format("{:04}", ++turn_);
  return object;
}

void World::Record(std::string_view who, std::string_view what, const api::Key& key, std::string_view detail) {
  const auto seconds = std::chrono::duration<double>(scheduler_.Now().time_since_epoch()).count();
  // UIDs are the one thing that a seed does not fix.
  transcript_ += fmt::format("{:.3f} {} {} {}/{}/{} {}\n", seconds, who, what, key.resource, key.ns, key.name, detail.substr(0, detail.find("\"uid\"")));
}

}  // namespace kubefed::e2e
