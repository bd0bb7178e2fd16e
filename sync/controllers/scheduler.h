#pragma once

#include "federation/registry/subscribers.h"
#include "sync/controllers/schedule_store.h"
#include "sync/controllers/scheduling.h"
#include "sync/member/member_syncer.h"
#include "sync/member/work_queue.h"
#include "sync/policy/outages.h"

namespace kubefed::sync {

// Handles the objects that need a view across clusters. It gives syncers their assignments for those that are
// divided or staged, and writes what the members report into the hub's status.
class Scheduler {
 public:
  Scheduler(registry::Registry& registry, base::Clock& clock, DesiredState& desired_state,
            MemberSyncers& syncers);

  // Before any syncer starts.
  void Load(const DesiredObjectPtr& desired);
  // The hub's side of the object has changed.
  void OnEdited(const DesiredObjectPtr& desired);
  // Before OnEdited, if the change was the deletion of the object with this UID.
  void OnDeleted(const DesiredObject& desired, std::string uid);
  // A burst of calls costs one pass.
  void OnMemberReport(const DesiredObject& desired);
  // A member has come, gone or changed in a way that affects every object.
  void OnFleetChanged();

  [[nodiscard]] std::vector<MemberReport> MemberReportsOf(const DesiredObject& desired) const;
  [[nodiscard]] bool HasFailedOver(std::string_view cluster) const { return outages_.HasFailedOver(cluster); }
  // The observer runs after each pass over an object.
  [[nodiscard]] registry::Subscription Observe(std::function<void(const api::Key&)> observer) {
    return observers_.Add(std::move(observer));
  }

 private:
  struct ObjectState {
    DesiredObjectPtr desired;
    std::string uid;
    Schedule schedule;
    Soak soak;
    std::map<api::Revision, SpecRevisionPtr> specs;
    // When to look again, even if nothing is reported.
    std::optional<base::Instant> due;
    int failures = 0;
  };

  base::Task<> Dispatch();
  base::Task<> Work(ObjectState& state);
  base::Task<> Reconcile(ObjectState& state);
  SpecRevisionPtr SpecOf(ObjectState& state, api::Revision revision);
  std::vector<SpecRevisionPtr> SpecsToKeep(ObjectState& state, const Schedule& schedule);
  void Assign(ObjectState& state, const api::Json& object);
  base::Task<> WriteStatus(api::ObjectPtr object, api::Json status);
  base::Task<> ExpireJob(ObjectState& state, const api::Json& job);
  base::Task<> WatchOutages();

  registry::Registry& registry_;
  base::Clock& clock_;
  DesiredState& desired_state_;
  MemberSyncers& syncers_;
  ScheduleStore schedule_store_;
  Outages outages_;
  std::map<uint64_t, ObjectState> states_;
  // By object id: the UIDs of deleted objects whose records have yet to be dropped.
  std::multimap<uint64_t, std::string> deleted_;
  WorkQueue queue_;
  bool fleet_changed_ = false;
  base::Signal work_arrived_;
  registry::Subscribers<const api::Key&> observers_;
  base::TaskGroup passes_;
  base::TaskGroup loops_;
};

}  // namespace kubefed::sync
