#pragma once

#include "sync/conductor.h"
#include "sync/dry_writes.h"

namespace kubefed::sync {

// The hub as it would be after some writes: its own catalog, with just the objects that they bear on.
class Scenario {
 public:
  // An object whose copies may change, and where.
  struct Subject {
    EntryPtr entry;
    bool written = false;
    // Not only in the ChangedClusters.
    bool everywhere = false;
  };

  Scenario(registry::Registry& registry, const Fleet& fleet, const Lanes& lanes, const Conductor& conductor);

  void Write(const api::ObjectPtr& object);
  void Unjoin(const std::string& cluster, bool delete_copies);
  // After the last of those: finds what else they bear on, and gives orders as at the end of every rollout.
  base::Task<> Settle();

  [[nodiscard]] const std::map<api::Key, Subject>& Subjects() const { return subjects_; }
  // With the one that is unjoined.
  [[nodiscard]] const std::map<std::string, api::Cluster>& Clusters() const { return clusters_; }
  [[nodiscard]] const std::set<std::string>& ChangedClusters() const { return changed_clusters_; }
  // It is unjoined, and its copies stay.
  [[nodiscard]] bool IsAbandoned(std::string_view cluster) const { return cluster == abandoned_; }
  // Whether the writes change what the cluster is to have of the object.
  [[nodiscard]] bool BearsOn(const Entry& entry, const api::Cluster& cluster) const;

  Catalog catalog;
  Renderer renderer;

 private:
  EntryPtr Mirror(const api::Key& key);
  void MirrorRelatives(const Entry& entry);
  void GiveOrders(Entry& entry);

  registry::Registry& registry_;
  const Fleet& fleet_;
  const Lanes& lanes_;
  const Conductor& conductor_;
  std::map<api::Key, EntryPtr> mirrored_;
  std::map<api::Key, Subject> subjects_;
  std::map<std::string, api::Cluster> clusters_;
  std::set<std::string> changed_clusters_;
  std::string abandoned_;
};

}  // namespace kubefed::sync
