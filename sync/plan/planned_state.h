#pragma once

#include "sync/controllers/scheduler.h"
#include "sync/plan/dry_writes.h"

namespace kubefed::sync {

// The hub as it would be after some writes: its own desired state, with just the objects that they affect.
class PlannedState {
 public:
  // An object whose copies may change, and where.
  struct Subject {
    DesiredObjectPtr desired;
    bool written = false;
    // Not only in the ChangedClusters.
    bool everywhere = false;
  };

  PlannedState(registry::Registry& registry, const Fleet& fleet, const MemberSyncers& syncers,
               const Scheduler& scheduler);

  void Write(const api::ObjectPtr& object);
  void Unjoin(const std::string& cluster, bool delete_copies);
  // After the last of those: finds what else they affect, and gives assignments as at the end of every
  // rollout.
  base::Task<> Resolve();

  [[nodiscard]] const std::map<api::Key, Subject>& Subjects() const { return subjects_; }
  // With the one that is unjoined.
  [[nodiscard]] const std::map<std::string, api::Cluster>& Clusters() const { return clusters_; }
  [[nodiscard]] const std::set<std::string>& ChangedClusters() const { return changed_clusters_; }
  // It is unjoined, and its copies stay.
  [[nodiscard]] bool IsAbandoned(std::string_view cluster) const { return cluster == abandoned_; }
  // Whether the writes change what the cluster is to have of the object.
  [[nodiscard]] bool Affects(const DesiredObject& desired, const api::Cluster& cluster) const;

  DesiredState desired_state;
  Renderer renderer;

 private:
  DesiredObjectPtr Mirror(const api::Key& key);
  void MirrorRelatives(const DesiredObject& desired);
  void Assign(const DesiredObject& desired);

  registry::Registry& registry_;
  const Fleet& fleet_;
  const MemberSyncers& syncers_;
  const Scheduler& scheduler_;
  std::map<api::Key, DesiredObjectPtr> mirrored_;
  std::map<api::Key, Subject> subjects_;
  std::map<std::string, api::Cluster> clusters_;
  std::set<std::string> changed_clusters_;
  std::string abandoned_;
};

}  // namespace kubefed::sync
