#pragma once

#include "federation/registry/subscribers.h"
#include "sync/archive.h"
#include "sync/lane.h"
#include "sync/outages.h"
#include "sync/planning.h"

namespace kubefed::sync {

// Looks after the objects that need a view across clusters: it gives lanes their orders for those that are
// divided or staged, and writes what the members report into the hub's status.
class Conductor {
 public:
  Conductor(registry::Registry& registry, base::Scheduler& scheduler, const Catalog& catalog, Lanes& lanes);

  // Before any lane starts.
  void Load(const EntryPtr& entry);
  // The hub's side of the entry has changed.
  void Edited(const EntryPtr& entry);
  // Before Edited, if the change was the deletion of the object with this UID.
  void Deleted(const Entry& entry, std::string uid);
  // A lane has news of it. A burst of news costs one pass.
  void Heard(const Entry& entry);
  // A member has come, gone or changed in a way that bears on every object.
  void FleetChanged();

  [[nodiscard]] std::vector<Standing> StandingsOf(const Entry& entry) const;
  [[nodiscard]] bool HasFailedOver(std::string_view cluster) const { return outages_.HasFailedOver(cluster); }
  // The observer runs after each pass over an object.
  [[nodiscard]] registry::Subscription Observe(std::function<void(const api::Key&)> observer) {
    return observers_.Add(std::move(observer));
  }

 private:
  struct Score {
    EntryPtr entry;
    std::string uid;
    History history;
    Soak soak;
    std::map<api::Revision, EditionPtr> editions;
    // When to look again, even with no news.
    std::optional<base::Instant> due;
    int failures = 0;
  };

  base::Task<> Dispatch();
  base::Task<> Work(Score& score);
  base::Task<> Conduct(Score& score);
  EditionPtr EditionOf(Score& score, api::Revision revision);
  std::vector<EditionPtr> EditionsToKeep(Score& score, const History& history);
  void GiveOrders(Score& score, const api::Json& object);
  base::Task<> WriteStatus(api::ObjectPtr object, api::Json status);
  base::Task<> ExpireJob(Score& score, const api::Json& job);
  base::Task<> WatchOutages();

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  const Catalog& catalog_;
  Lanes& lanes_;
  Archive archive_;
  Outages outages_;
  std::map<uint64_t, Score> scores_;
  // By entry id: the UIDs of deleted objects whose records have yet to be dropped.
  std::multimap<uint64_t, std::string> deleted_;
  WorkQueue queue_;
  bool fleet_changed_ = false;
  base::Signal work_arrived_;
  registry::Subscribers<const api::Key&> observers_;
  base::TaskGroup passes_;
  base::TaskGroup loops_;
};

}  // namespace kubefed::sync
