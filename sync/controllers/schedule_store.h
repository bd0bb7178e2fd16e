#pragma once

#include "sync/desired/desired_state.h"
#include "sync/policy/schedule.h"

namespace kubefed::sync {

// Keeps each object's Schedule, and the older spec revisions that it names, in the registry's records.
class ScheduleStore {
 public:
  explicit ScheduleStore(registry::Registry& registry) : registry_(registry) {}

  // Empty if there is none.
  [[nodiscard]] Schedule Read(std::string_view uid) const;
  // Null if it was not kept.
  [[nodiscard]] SpecRevisionPtr ReadSpec(const api::Object& object, api::Revision revision) const;

  // Stores the spec revisions that it lacks before the schedule that names them, and sets `schedule.kept`.
  base::Task<> Write(std::string uid, Schedule& schedule, std::vector<SpecRevisionPtr> specs);
  base::Task<> Drop(std::string uid);

 private:
  registry::Registry& registry_;
};

}  // namespace kubefed::sync
