#include "sync/desired/desired_state.h"

#include <algorithm>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/registry/authorizer.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

std::string ContentOf(api::Json object) {
  api::Erase(object, {"status"});
  for (const std::string_view field : {"resourceVersion", "managedFields"})
    api::Erase(object, {"metadata", field});
  return base::EncodeHex(base::Sha256(api::Serialize(object)).substr(0, 16));
}

void SetSpec(DesiredObject& desired, api::Json json) {
  const SpecRevisionPtr before = desired.latest.spec;
  const bool same_object = before && desired.object && before->object->uid == desired.object->uid;
  const bool was_planned = !desired.assignments.empty() || desired.before_scheduling;
  if (!same_object || !desired.NeedsScheduling()) {
    desired.assignments.clear();
    desired.blocked_reason.clear();
    desired.shortfall.clear();
    desired.before_scheduling = nullptr;
  }
  const bool tracked = desired.object && (HasStatus(desired.key.resource) || desired.NeedsScheduling());
  const std::string content = std::exchange(desired.content, tracked ? ContentOf(std::move(json)) : "");
  if (same_object && tracked && content == desired.content) {
    auto spec = std::make_shared<SpecRevision>(*before);
    spec->object = desired.object;
    desired.latest.spec = std::move(spec);
    return;
  }
  desired.latest.spec = desired.object
                            ? std::make_shared<SpecRevision>(SpecRevision{
                                  desired.object, desired.object->revision, desired.policy.overrides})
                            : nullptr;
  if (same_object && desired.NeedsScheduling() && !was_planned) desired.before_scheduling = before;
}

const Policy* PolicyOf(const DesiredObjectPtr& desired) {
  return desired && desired->object ? &desired->policy : nullptr;
}

}  // namespace

Policies DesiredObject::GetPolicies() const {
  return {.key = key, .own = policy, .ns = PolicyOf(ns), .release = PolicyOf(release)};
}

bool DesiredObject::NeedsScheduling() const {
  return policy.preferences || !policy.rollout.waves.empty() || key.resource == kJobs;
}

const Assignment* DesiredObject::AssignmentFor(std::string_view cluster) const {
  if (!NeedsScheduling()) return &latest;
  const auto found = assignments.find(cluster);
  return found == assignments.end() ? nullptr : &found->second;
}

Intent IntentFor(const DesiredObject& desired, const api::Cluster& cluster) {
  if (!desired.object || desired.awaits_copies) return Intent::kUnknown;
  switch (Place(desired.GetPolicies(), cluster)) {
    case Selection::kSelected: {
      const Assignment* assignment = desired.AssignmentFor(cluster.name);
      if (!assignment) break;
      return assignment->spec ? Intent::kWanted : Intent::kWithdrawn;
    }
    case Selection::kUnselected:
      return Intent::kWithdrawn;
    case Selection::kUndecided:
      break;
  }
  return Intent::kUnknown;
}

DesiredState::~DesiredState() {
  // A Namespace may be of its own release, and so hold itself.
  for (const auto& [id, desired] : held_) Mutable(desired->key).release.reset();
}

DesiredObjectPtr DesiredState::Get(const api::Key& key) const {
  const auto [slot, added] = index_.try_emplace(key);
  if (!added) return slot->second.lock();
  std::shared_ptr<DesiredObject> desired(new DesiredObject{.id = ++last_id_, .key = key},
                                         [this, slot = slot](const DesiredObject* unused) {
                                           index_.erase(slot);
                                           delete unused;
                                         });
  slot->second = desired;
  return desired;
}

DesiredObjectPtr DesiredState::Set(const api::Key& key, api::ObjectPtr object) {
  const auto desired = std::const_pointer_cast<DesiredObject>(Get(key));
  api::Json json = object ? object->Parse() : api::Json();
  const api::JsonArray& finalizers = api::ArrayAt(json, {"metadata", "finalizers"});
  desired->awaits_copies =
      object && object->deleting && std::ranges::count(finalizers, api::Json("foregroundDeletion")) > 0;
  desired->object = std::move(object);
  desired->policy = ReadPolicy(key, json);
  desired->needs = desired->policy.needs_role && key.resource.ends_with("bindings.rbac.authorization.k8s.io")
                       ? Get(registry::RoleOf(key, json))
                       : nullptr;
  if (IsCustom(key.resource))
    desired->needs = Get({.resource = std::string(api::kDefinitions), .name = key.resource});
  if (key.resource == api::kClusters) {
    clusters_.erase(key.name);
    if (desired->object) clusters_.emplace(key.name, api::ReadCluster(json));
  }
  SetSpec(*desired, std::move(json));
  if (!key.ns.empty()) desired->ns = Get(NamespaceKey(key.ns));
  if (desired->release) Mutable(desired->release->key).released.erase(desired->id);
  const std::string& release = desired->policy.release_namespace;
  desired->release = release.empty() ? nullptr : Get(NamespaceKey(release));
  if (desired->release) Mutable(desired->release->key).released.insert(desired->id);
  HoldOrDrop(desired);
  return desired;
}

void DesiredState::AddTombstone(registry::Tombstone tombstone, base::Instant now) {
  const DesiredObjectPtr desired = Get(tombstone.key);
  TrackedTombstone& tracked = Mutable(tombstone.key).tombstones[tombstone.uid];
  tracked = {.tombstone = std::move(tombstone), .since = now};
  HoldOrDrop(desired);
}

void DesiredState::RemoveTombstone(const registry::Tombstone& tombstone) {
  const DesiredObjectPtr desired = Get(tombstone.key);
  Mutable(tombstone.key).tombstones.erase(tombstone.uid);
  HoldOrDrop(desired);
}

void DesiredState::SetAssignments(const DesiredObject& desired, Assignments assignments,
                                  std::string blocked_reason) {
  DesiredObject& changed = Mutable(desired.key);
  changed.assignments = std::move(assignments);
  changed.blocked_reason = std::move(blocked_reason);
  changed.before_scheduling = nullptr;
}

void DesiredState::SetShortfall(const DesiredObject& desired, std::string shortfall) {
  if (shortfall != desired.shortfall) Mutable(desired.key).shortfall = std::move(shortfall);
}

void DesiredState::SetSpecRevision(const DesiredObject& desired, api::Revision revision) {
  auto spec = std::make_shared<SpecRevision>(*desired.latest.spec);
  spec->revision = revision;
  Mutable(desired.key).latest.spec = std::move(spec);
}

void DesiredState::SetHadDroppedFields(const DesiredObject& desired, bool had) {
  if (had != desired.had_dropped_fields) Mutable(desired.key).had_dropped_fields = had;
}

void DesiredState::Import(const DesiredObject& other) {
  const DesiredObjectPtr held = Set(other.key, other.object);
  DesiredObject& desired = Mutable(other.key);
  // A copy, since a plan may render it with definitions that are not stored.
  if (other.latest.spec) desired.latest.spec = std::make_shared<const SpecRevision>(*other.latest.spec);
  desired.tombstones = other.tombstones;
  desired.assignments = other.assignments;
  desired.before_scheduling = other.before_scheduling;
}

DesiredObject& DesiredState::Mutable(const api::Key& key) { return *index_.at(key).lock(); }

DesiredObjectPtr DesiredState::Find(const api::Key& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : found->second.lock();
}

std::vector<DesiredObjectPtr> DesiredState::All() const {
  std::vector<DesiredObjectPtr> all;
  all.reserve(index_.size());
  for (const auto& [key, desired] : index_) all.push_back(desired.lock());
  return all;
}

std::vector<DesiredObjectPtr> DesiredState::OfResource(const std::string& resource,
                                                       const std::string& ns) const {
  std::vector<DesiredObjectPtr> found;
  Append(resource, ns, found);
  return found;
}

std::vector<DesiredObjectPtr> DesiredState::InNamespace(const std::string& ns) const {
  std::vector<DesiredObjectPtr> found;
  for (auto at = index_.begin(); at != index_.end();
       at = index_.lower_bound({.resource = at->first.resource + '\0'})) {
    Append(at->first.resource, ns, found);
  }
  return found;
}

std::vector<DesiredObjectPtr> DesiredState::NamedLike(const api::Key& like) const {
  std::vector<DesiredObjectPtr> found;
  for (auto at = index_.lower_bound(like); at != index_.end() && at->first.resource == like.resource &&
                                           at->first.ns == like.ns && at->first.name.starts_with(like.name);
       ++at) {
    found.push_back(at->second.lock());
  }
  return found;
}

Policies DesiredState::PoliciesOf(const api::Key& key, const Policy& policy) const {
  const auto of_namespace = [&](const std::string& name) -> const Policy* {
    if (name.empty()) return nullptr;
    const api::Key ns = NamespaceKey(name);
    return ns == key ? &policy : PolicyOf(Find(ns));
  };
  return {.key = key,
          .own = policy,
          .ns = of_namespace(key.ns),
          .release = of_namespace(policy.release_namespace)};
}

std::vector<DesiredObjectPtr> DesiredState::BoundBy(const DesiredObjectPtr& ns) const {
  std::vector<DesiredObjectPtr> found = InNamespace(ns->key.name);
  for (const uint64_t id : ns->released) {
    if (const DesiredObjectPtr& desired = held_.at(id); desired->ns != ns && desired != ns)
      found.push_back(desired);
  }
  found.push_back(ns);
  return found;
}

void DesiredState::HoldOrDrop(const DesiredObjectPtr& desired) {
  if (desired->object || !desired->tombstones.empty()) {
    held_.try_emplace(desired->id, desired);
  } else {
    held_.erase(desired->id);
  }
}

void DesiredState::Append(const std::string& resource, const std::string& ns,
                          std::vector<DesiredObjectPtr>& found) const {
  for (auto at = index_.lower_bound({.resource = resource, .ns = ns});
       at != index_.end() && at->first.resource == resource && (ns.empty() || at->first.ns == ns); ++at) {
    found.push_back(at->second.lock());
  }
}

api::Key NamespaceKey(std::string name) {
  return {.resource = std::string(api::kNamespaces), .name = std::move(name)};
}

}  // namespace kubefed::sync
