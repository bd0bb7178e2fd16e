#include "e2e/simulation/restore_world.h"

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "sync/desired/epoch.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::CopyState;
using api::Json;

api::Key ClusterKey(const std::string& name) {
  return {.resource = std::string(api::kClusters), .name = name};
}

bool Selects(const api::Object& object, const api::Object& cluster) {
  const Json json = object.Parse();
  const std::string_view selector = api::StringAt(json, {"metadata", "annotations", api::kClusterSelector});
  return selector == "[]" || selector == "zone=" + cluster.labels.at("zone");
}

}  // namespace

std::vector<std::string> RestoreWorld::Run() {
  Assemble();
  std::optional<store::MemoryStore> backup;
  for (int step = 0; step < 30; ++step) {
    if (step == 15) backup.emplace(hub_store, 0);
    Use(*hub);
    LetTimePass();
  }
  if (Draw({true, false})) hub.reset();
  Restore(*backup);

  for (int step = 0; step < 30 && broken_.empty(); ++step) {
    const std::string_view deed =
        Draw({"use", "use", "use old", "resume", "disturb", "restart", "restart old"});
    Record("operator", deed);
    if (deed == "use") Use(*restored_);
    if (deed == "use old" && hub) Use(*hub);
    if (deed == "resume") Resume(*restored_, Draw({"oslo", "paris", "tokyo"}));
    if (deed == "disturb") Disturb();
    if (deed == "restart") StartHub(restored_, *restored_store_, "restored");
    if (deed == "restart old") {
      RestartHub(0s);
      old_hub_started_ = clock.Now();
    }
    LetTimePass();
  }

  if (!hub) RestartHub(0s);
  Heal();
  for (const auto& [name, member] : members) Resume(*restored_, name);
  CheckConverged(*restored_, *hub);
  taken_over_.clear();
  for (const auto& [name, member] : members) Resume(*hub, name);
  CheckConverged(*hub, *restored_);
  return broken_;
}

void RestoreWorld::Use(Hub& used) {
  const api::Key key{"configmaps", "default", Draw({"one", "two", "three", "four"})};
  const std::string_view deed = Draw({"apply", "apply", "apply", "relabel", "relabel", "delete"});
  if (deed == "relabel") {
    Write("user", *used.api, ClusterKey(Draw({"oslo", "paris", "tokyo"})),
          At({"metadata", "labels", "zone"}, Draw({"a", "b"})), "patch");
  } else if (deed == "delete") {
    // The delete itself may be sent before the reply comes.
    if (restored_ && &used == &*restored_) {
      for (const auto& [name, member] : members) may_delete_.emplace(name, key.name);
    }
    Write("user", *used.api, key, api::JsonObject(), "delete");
  } else {
    Json object = api::JsonObject{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
    api::Ensure(object, {"metadata", "annotations", api::kClusterSelector}) =
        Draw({"[]", "zone=a", "zone=b"});
    api::Ensure(object, {"metadata", "annotations", api::kConfirmRemovals}) = std::to_string(++turn_);
    api::Ensure(object, {"data", "value"}) = std::to_string(turn_);
    Write("user", *used.api, key, object, "apply");
  }
  if (restored_) NoteRestoredState();
}

void RestoreWorld::Disturb() {
  ModelMember& member = members.at(Draw({"oslo", "paris", "tokyo"}));
  const std::string_view fault = Draw({"partition", "flake", "heal", "heal"});
  member.Partition(fault == "partition");
  member.SetFaultPercent(fault == "flake" ? 25 : 0);
}

void RestoreWorld::Restore(const store::MemoryStore& backup) {
  Record("operator", "restores");
  restored_store_.emplace(backup, 1'000'000);
  {
    registry::Registry registry(*restored_store_, clock);
    clock.Run(registry.Open());
    clock.Run(sync::MarkRestored(registry, clock));
  }
  StartHub(restored_, *restored_store_, "restored");
  NoteRestoredState();
}

// As `kubefed resume` does.
void RestoreWorld::Resume(Hub& resumed, const std::string& member) {
  if (&resumed == &*restored_) resumed_.insert(member);
  Write("user", *resumed.api, ClusterKey(member), At({"spec", "paused"}, false), "patch");
  const api::Cluster cluster = api::ReadCluster(resumed.registry.Find(ClusterKey(member))->Parse());
  if (cluster.IsSuperseded()) {
    Write("user", *resumed.api, ClusterKey(member),
          At({"status", "epoch"}, sync::NextEpoch(cluster.superseded_by, clock)), "patch-status");
  }
}

void RestoreWorld::NoteRestoredState() {
  for (const auto& [name, member] : members) {
    for (const registry::Tombstone& tombstone : restored_->registry.Tombstones())
      may_delete_.emplace(name, tombstone.key.name);
    for (const api::ObjectPtr& object : restored_->registry.All()) {
      if (object->key.resource == "configmaps" &&
          Selects(*object, *restored_->registry.Find(ClusterKey(name))))
        may_delete_.emplace(name, object->key.name);
    }
  }
}

void RestoreWorld::MemberChanged(const std::string& name, const registry::Change& change) {
  if (change.Key().resource == "configmaps")
    return Record(name, change.after ? "has" : "loses", change.Key());
  // The Lease's name is from a UID, which a seed does not fix.
  Record(name, "is taken over");
  if (!change.before) taken_over_.emplace(name, clock.Now());
}

void RestoreWorld::HubSends(const std::string& sender, const std::string& member,
                            const client::Request& request) {
  if (sender == "restored") {
    Require(resumed_.contains(member), "a restored hub writes nothing until it is resumed");
    const std::string name = request.target.substr(request.target.rfind('/') + 1);
    Require(request.method != "DELETE" || may_delete_.contains({member, name}),
            "a backup's selectors and labels cause no delete");
  } else if (const auto since = taken_over_.find(member); since != taken_over_.end()) {
    // A hub that was running may be cut off, or have a request under way, for that long.
    const bool may_not_know =
        old_hub_started_ <= since->second && clock.Now() - since->second < ModelMember::kLongestDelay + 5s;
    Require(may_not_know, "the old hub changes nothing once it is taken over");
  }
}

void RestoreWorld::CheckConverged(Hub& active, Hub& superseded) {
  clock.Advance(15min);
  const auto all = [](const api::Key&) { return true; };
  for (const api::MemberSummary& member : superseded.manager->Deliveries({}, all).Get().clusters)
    Require(member.superseded && !member.ready, "the other hub says that it is taken over");
  for (const api::ObjectPtr& object : active.registry.All()) {
    if (object->key.resource != "configmaps") continue;
    const api::StringMap query{
        {"resource", "configmaps"}, {"namespace", "default"}, {"name", object->key.name}};
    const api::DeliveryReport report = active.manager->Deliveries(query, all).Get();
    for (const api::CopyStatus& copy : report.items.at(0).copies) {
      const api::ObjectPtr there = members.at(copy.cluster).Registry().Find(object->key);
      const bool selected = Selects(*object, *active.registry.Find(ClusterKey(copy.cluster)));
      const bool is_current =
          there && api::ObjectAt(there->Parse(), {"data"}) == api::ObjectAt(object->Parse(), {"data"});
      const bool is_right = selected ? copy.state == CopyState::kSynced && is_current
                                     : copy.state == CopyState::kNotSelected && !there;
      Require(is_right || (copy.state == CopyState::kStray && there),
              fmt::format("each copy is right, or reported as a stray: {} in {} is {}", object->key.name,
                          copy.cluster, api::EnumName(copy.state)));
    }
  }
}

void RestoreWorld::Require(bool holds, std::string_view promise) {
  if (holds) return;
  Record("broken:", promise);
  broken_.emplace_back(promise);
}

}  // namespace kubefed::e2e
