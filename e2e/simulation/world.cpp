#include "e2e/simulation/world.h"

#include <fmt/core.h>

#include "federation/api/schema/names.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::Ensure;
using api::Json;

constexpr int kSteps = 80;

api::Key NamespaceKey(std::string name) {
  return {.resource = std::string(api::kNamespaces), .name = std::move(name)};
}

}  // namespace

void World::MemberChanged(const std::string& name, const registry::Change& change) {
  Record(name, !change.after ? "loses" : "has", change.Key(),
         change.after ? api::Serialize(api::ObjectAt(change.after->Parse(), {"data"})) +
                            (SourceOf(*change.after).empty() ? "" : " marked")
                      : "");
  referee_.MemberChanged(name, change);
}

std::vector<std::string> World::Run() {
  Assemble();
  for (int step = 0; step < kSteps && referee_.Broken().empty(); ++step) {
    auto& [name, member] = *std::next(members.begin(), static_cast<int>(clock.Random() % members.size()));
    const uint64_t chance = clock.Random() % 10;
    if (chance < 2) {
      Disturb(name, member);
    } else if (chance < 4) {
      Meddle(name, member);
    } else {
      UseHub();
    }
    LetTimePass();
    if (const api::Key key = DrawKey(); hub->registry.Find(key)) referee_.CheckStatus(StatusOf(key));
  }
  if (referee_.Broken().empty()) Calm();
  return referee_.Broken();
}

void World::UseHub() {
  api::Key key = DrawKey();
  if (!key.ns.empty() && !hub->registry.Find(NamespaceKey(key.ns))) key = NamespaceKey(key.ns);
  if (clock.Random() % 4 == 0) {
    return Write("user", *hub->api, key,
                 At({"propagationPolicy"}, Draw({"Background", "Background", "Foreground", "Orphan"})),
                 "delete");
  }
  Json object = NewObject(key);
  if (const std::string_view selector = Draw({"", "[]", "zone=a", "zone=b"}); !selector.empty()) {
    Ensure(object, {"metadata", "annotations", api::kConfirmRemovals}) = std::to_string(++turn_);
    Ensure(object, {"metadata", "annotations", api::kClusterSelector}) = selector;
  }
  Write("user", *hub->api, key, object, "apply");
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
  if (deed == "delete")
    return Write(name, member.Api(), key, At({"preconditions", "uid"}, Json(there->uid)), "delete");
  if (deed == "edit" && !key.ns.empty()) Ensure(change, {"data", "value"}) = "drft";
  if (deed == "unlabel") Ensure(change, {"metadata", "labels", api::kOwnerLabel});
  Write(name, member.Api(), key, change, "patch");
}

void World::Disturb(const std::string& name, ModelMember& member) {
  const std::string_view fault =
      Draw({"crash", "partition", "flake", "heal", "heal", "relabel", "relabel", "pause"});
  Record(name, fault);
  if (fault == "crash") {
    RestartHub(Draw<base::Duration>({0s, 1s, 200s}));
  } else if (fault == "relabel") {
    PatchCluster(name, At({"metadata", "labels", "zone"}, Draw({"a", "b"})));
  } else {
    member.Partition(fault == "partition");
    member.SetFaultPercent(fault == "flake" ? 25 : 0);
    PatchCluster(name, At({"spec", "paused"}, fault == "pause"));
  }
}

void World::Calm() {
  Heal();
  // Longer than a watch that died in a partition can pass for alive, and a tombstone's grace after that.
  clock.Advance(15min);
  referee_.CheckConverged([this](const api::Key& key) { return StatusOf(key); });
  referee_.Require(hub->registry.Tombstones().empty(), "tombstones are dropped in the end");

  const bool conflicts =
      !hub->manager->Deliveries({}, [](const api::Key&) { return true; }).Get().items.empty();
  std::map<std::string, size_t> writes;
  for (const auto& [name, member] : members) writes[name] = member.Writes();
  RestartHub(0s);
  clock.Advance(2min);
  // After a restart, a name that is taken costs one refused create.
  for (const auto& [name, member] : members)
    referee_.Require(conflicts || member.Writes() == writes[name], "a converged fleet makes no writes", name);
}

api::Delivery World::StatusOf(const api::Key& key) {
  const api::StringMap query{{"resource", key.resource}, {"namespace", key.ns}, {"name", key.name}};
  return hub->manager->Deliveries(query, [](const api::Key&) { return true; }).Get().items.at(0);
}

// Few names, so that histories collide.
api::Key World::DrawKey() {
  if (clock.Random() % 6 == 0) return NamespaceKey(Draw({"team-a", "team-b"}));
  return {Draw({"secrets", "configmaps"}), Draw({"default", "team-a", "team-a", "team-b"}),
          Draw({"one", "one", "two"})};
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

}  // namespace kubefed::e2e
