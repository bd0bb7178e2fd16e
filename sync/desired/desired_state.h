#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/registry/registry.h"
#include "sync/desired/assignment.h"
#include "sync/policy/decide.h"
#include "sync/policy/placement.h"

namespace kubefed::sync {

struct TrackedTombstone {
  registry::Tombstone tombstone;
  base::Instant since;
};

struct DesiredObject;
using DesiredObjectPtr = std::shared_ptr<const DesiredObject>;

// What the hub wants under one key, in all clusters. Only DesiredState can change it.
struct DesiredObject {
  uint64_t id = 0;
  api::Key key;
  api::ObjectPtr object;  // Null if the hub has none.
  Policy policy;
  // It is being deleted in the foreground, and waits for its copies to go first.
  bool awaits_copies = false;
  // Its Namespace, and the one from which Helm released it.
  DesiredObjectPtr ns;
  DesiredObjectPtr release;
  // Of a Namespace: the ids of the objects whose `release` it is.
  std::set<uint64_t> released;
  // What else must be in a member first: a custom resource's definition, or a binding's role.
  DesiredObjectPtr needs;
  // By the deleted object's UID. A name that is used again and again can have thousands.
  std::map<std::string, TrackedTombstone> tombstones;
  // A member has dropped some of its fields, so its copies are read again after a restart.
  bool had_dropped_fields = false;

  // A digest of the object without its status, if it may get a Schedule.
  std::string content;
  // The latest spec, whole. It is every selected cluster's assignment, unless the object needs scheduling.
  Assignment latest;
  // What the Scheduler last gave each cluster, which may be an earlier spec, and why the other clusters wait.
  Assignments assignments;
  std::string blocked_reason;
  // Why the shares do not add up to what was asked.
  std::string shortfall;
  // The spec that clusters had before an edit made the object need scheduling, until it is first scheduled.
  SpecRevisionPtr before_scheduling;

  // Whether it is a Job, or is divided or staged.
  [[nodiscard]] bool NeedsScheduling() const;
  // Null while the cluster waits for one.
  [[nodiscard]] const Assignment* AssignmentFor(std::string_view cluster) const;

  // Needs an object.
  [[nodiscard]] Policies GetPolicies() const;
};

[[nodiscard]] Intent IntentFor(const DesiredObject& desired, const api::Cluster& cluster);

// The hub's objects and tombstones, by key. A key that has neither is kept while a syncer holds its value.
class DesiredState {
 public:
  DesiredState() = default;
  ~DesiredState();
  DesiredState(const DesiredState&) = delete;
  DesiredState& operator=(const DesiredState&) = delete;

  // A null object is a deletion. The spec revision stays if only the status has changed.
  DesiredObjectPtr Set(const api::Key& key, api::ObjectPtr object);
  void AddTombstone(registry::Tombstone tombstone, base::Instant now);
  void RemoveTombstone(const registry::Tombstone& tombstone);
  void SetAssignments(const DesiredObject& desired, Assignments assignments, std::string blocked_reason);
  void SetShortfall(const DesiredObject& desired, std::string shortfall);
  // Gives the latest spec the revision of the user's edit, which writes of status have since moved on from.
  void SetSpecRevision(const DesiredObject& desired, api::Revision revision);
  void SetHadDroppedFields(const DesiredObject& desired, bool had);
  // Copies an object of another DesiredState, with its tombstones and assignments.
  void Import(const DesiredObject& other);

  // As Find, but a key that the hub does not know gets an empty value, which follows any later Set.
  [[nodiscard]] DesiredObjectPtr Get(const api::Key& key) const;
  [[nodiscard]] DesiredObjectPtr Find(const api::Key& key) const;
  [[nodiscard]] std::vector<DesiredObjectPtr> All() const;
  // An empty namespace stands for all of them.
  [[nodiscard]] std::vector<DesiredObjectPtr> OfResource(const std::string& resource,
                                                         const std::string& ns = "") const;
  [[nodiscard]] std::vector<DesiredObjectPtr> InNamespace(const std::string& ns) const;
  // Of that resource and namespace, with a name that begins with that one.
  [[nodiscard]] std::vector<DesiredObjectPtr> NamedLike(const api::Key& like) const;
  // The Clusters, by name.
  [[nodiscard]] const std::map<std::string, api::Cluster>& Clusters() const { return clusters_; }
  // The policies that would apply to an object with this one. It refers to the arguments.
  [[nodiscard]] Policies PoliciesOf(const api::Key& key, const Policy& policy) const;
  // What the Namespace's selector bounds, and the Namespace itself.
  [[nodiscard]] std::vector<DesiredObjectPtr> BoundBy(const DesiredObjectPtr& ns) const;

 private:
  // Something must hold the key's value.
  [[nodiscard]] DesiredObject& Mutable(const api::Key& key);
  void HoldOrDrop(const DesiredObjectPtr& desired);
  void Append(const std::string& resource, const std::string& ns, std::vector<DesiredObjectPtr>& found) const;

  mutable uint64_t last_id_ = 0;
  mutable std::map<api::Key, std::weak_ptr<DesiredObject>> index_;
  std::map<uint64_t, DesiredObjectPtr> held_;
  std::map<std::string, api::Cluster> clusters_;
};

[[nodiscard]] api::Key NamespaceKey(std::string name);

}  // namespace kubefed::sync
