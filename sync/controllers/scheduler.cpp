#include "sync/controllers/scheduler.h"

#include <algorithm>

#include "federation/base/log.h"
#include "federation/registry/writer.h"
#include "sync/controllers/hooks.h"
#include "sync/controllers/rollout_history_writer.h"
#include "sync/desired/unstaged_edits.h"
#include "sync/kinds/kind_rules.h"
#include "sync/kinds/rollout_history.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostPassesAtOnce = 64;
// Members' reports are gathered for this long, which bounds an object's status writes.
constexpr base::Duration kBatchDelay = 300ms;

bool Concerns(const DesiredObject& desired) {
  return desired.object && !desired.policy.local &&
         (desired.NeedsScheduling() || HasStatus(desired.key.resource));
}

}  // namespace

Scheduler::Scheduler(registry::Registry& registry, base::Clock& clock, DesiredState& desired_state,
                     MemberSyncers& syncers)
    : registry_(registry),
      clock_(clock),
      desired_state_(desired_state),
      syncers_(syncers),
      schedule_store_(registry),
      work_arrived_(clock) {
  loops_.Spawn(Dispatch());
  loops_.Spawn(WatchOutages());
}

void Scheduler::Load(const DesiredObjectPtr& desired) {
  for (const auto& [uid, tracked] : desired->tombstones) {
    if (schedule_store_.Read(uid).revision != 0) deleted_.emplace(desired->id, uid);
  }
  Schedule schedule = desired->object ? schedule_store_.Read(desired->object->uid) : Schedule();
  if (!Concerns(*desired) && schedule.revision == 0 && !deleted_.contains(desired->id)) return;
  ObjectState& state = states_[desired->id] = {.desired = desired,
                                               .uid = desired->object ? desired->object->uid : "",
                                               .schedule = std::move(schedule)};
  queue_.Push(desired->id);
  work_arrived_.Notify();
  if (state.schedule.revision == 0) return;
  // Status has moved the object's own revision since. After a restore, that must not pass for an edit.
  if (state.schedule.content == desired->content)
    desired_state_.SetSpecRevision(*desired, state.schedule.revision);
  if (desired->NeedsScheduling()) Assign(state, desired->object->Parse());
}

void Scheduler::OnEdited(const DesiredObjectPtr& desired) {
  if (!Concerns(*desired) && !states_.contains(desired->id)) return;
  states_.try_emplace(desired->id, ObjectState{.desired = desired});
  // With no assignments to give, let the members answer first.
  if (desired->object && !desired->NeedsScheduling() && !RevisionsOf(desired->key))
    return OnMemberReport(*desired);
  queue_.Push(desired->id);
  work_arrived_.Notify();
}

void Scheduler::OnDeleted(const DesiredObject& desired, std::string uid) {
  if (states_.contains(desired.id)) deleted_.emplace(desired.id, std::move(uid));
}

void Scheduler::OnMemberReport(const DesiredObject& desired) {
  if (states_.contains(desired.id) && queue_.PushBy(desired.id, clock_.Now() + kBatchDelay))
    work_arrived_.Notify();
}

void Scheduler::OnFleetChanged() {
  fleet_changed_ = true;
  work_arrived_.Notify();
}

std::vector<MemberReport> Scheduler::MemberReportsOf(const DesiredObject& desired) const {
  std::vector<MemberReport> members;
  for (const auto& [name, syncer] : syncers_) {
    if (Place(desired.GetPolicies(), syncer.Cluster()) != Selection::kSelected) continue;
    members.push_back(syncer.ReportFor(desired));
    members.back().failed_over = outages_.HasFailedOver(name);
  }
  return members;
}

base::Task<> Scheduler::Dispatch() {
  for (;;) {
    const std::optional<base::Instant> due = queue_.NextDue();
    if (due && queue_.Taken() < kMostPassesAtOnce) {
      co_await work_arrived_.WaitFor(std::chrono::ceil<base::Duration>(*due - clock_.Now()));
    } else {
      co_await work_arrived_.Wait();
    }
    if (std::exchange(fleet_changed_, false)) {
      for (const auto& [id, state] : states_) queue_.PushBy(id, clock_.Now() + kBatchDelay);
    }
    while (queue_.Taken() < kMostPassesAtOnce) {
      const std::optional<uint64_t> id = queue_.Take(clock_.Now());
      if (!id) break;
      passes_.Spawn(Work(states_.at(*id)));
      // A pass reads every syncer, so let requests in between.
      co_await clock_.Sleep(0s);
    }
  }
}

base::Task<> Scheduler::Work(ObjectState& state) {
  const DesiredObjectPtr desired = state.desired;
  const uint64_t spec_id = IdOf(desired->latest.spec);
  state.due.reset();
  try {
    co_await Reconcile(state);
    state.failures = 0;
  } catch (const api::StatusError& error) {
    if (state.failures == 0)
      base::LogError("cannot update {}/{}: {}", desired->key.resource, desired->key.name, error.what());
    state.due = clock_.Now() + clock_.Backoff(++state.failures, 500ms, 1min);
  }
  observers_.Notify(desired->key);
  if (queue_.Finish(desired->id)) {
    queue_.Delay(desired->id, clock_.Now() + (spec_id == IdOf(desired->latest.spec) ? kBatchDelay : 0s));
  } else if (state.due) {
    queue_.Delay(desired->id, *state.due);
  } else if (!Concerns(*desired)) {
    states_.erase(desired->id);
  }
  work_arrived_.Notify();
}

base::Task<> Scheduler::Reconcile(ObjectState& state) {
  const DesiredObject& desired = *state.desired;
  for (auto deleted = deleted_.find(desired.id); deleted != deleted_.end();
       deleted = deleted_.find(desired.id)) {
    co_await DropRevisions(registry_, desired_state_, desired.key, deleted->second);
    co_await schedule_store_.Drop(deleted->second);
    deleted_.erase(deleted);
  }
  if (desired.object && !Concerns(desired)) co_await schedule_store_.Drop(desired.object->uid);
  if (!Concerns(desired) || desired.awaits_copies) co_return;
  // One that was once sent must not go on showing its copies' last status.
  if (IsHubOnly(desired.GetPolicies()) && state.schedule.revision == 0) co_return;

  const api::ObjectPtr stored = desired.object;
  if (state.uid != stored->uid) state = {.desired = state.desired, .uid = stored->uid};
  if (syncers_.empty() && state.schedule.revision == 0) co_return;
  api::Json object = stored->Parse();
  const std::vector<MemberReport> members = MemberReportsOf(desired);
  Schedule schedule = state.schedule;
  const std::string blocked_reason =
      UpdateSchedule(schedule, state.soak, desired, object, members,
                     std::bind_front(&Scheduler::SpecOf, this, std::ref(state)), clock_.Now());
  if (state.soak.ends) state.due = state.soak.ends;

  // A syncer that has only just started knows nothing yet, which is not to say that its member is silent.
  const bool listening = std::ranges::any_of(members, &MemberReport::listing);
  const api::KindPtr kind = registry_.FindKind(stored->api_version, stored->key.resource);
  const bool assignments_change = desired.NeedsScheduling() && (schedule.runs != state.schedule.runs ||
                                                                schedule.shares != state.schedule.shares);
  api::Json status;
  if (kind && kind->has_status && HasStatus(stored->key.resource) && !listening && !assignments_change) {
    status = AggregateStatus(stored->key.resource, object,
                             FleetStatusOf(schedule, desired, members, blocked_reason),
                             base::FormatTime(clock_.Today()));
  }
  if (assignments_change) state.due = clock_.Now() + kBatchDelay;

  const bool recorded = desired.NeedsScheduling() || state.schedule.revision != 0 || !status.is_null() ||
                        RevisionsOf(stored->key);
  if (!recorded) co_return;
  if (schedule != state.schedule)
    co_await schedule_store_.Write(stored->uid, schedule, SpecsToKeep(state, schedule));
  state.schedule = std::move(schedule);
  if (!desired.object || desired.object->uid != stored->uid) co_return;
  desired_state_.SetShortfall(desired, blocked_reason);
  if (!status.is_null()) api::Ensure(object, {"status"}) = status;
  if (desired.NeedsScheduling() && desired.latest.spec->revision == state.schedule.revision)
    Assign(state, object);
  if (stored->key.resource == kJobs)
    co_await RecordHookRuns(registry_, desired_state_, object, state.schedule);
  co_await KeepRevisions(registry_, desired_state_, stored->key, object);
  if (!status.is_null()) co_await WriteStatus(stored, std::move(status));
  if (stored->key.resource == kJobs) co_await ExpireJob(state, object);
}

SpecRevisionPtr Scheduler::SpecOf(ObjectState& state, api::Revision revision) {
  const DesiredObject& desired = *state.desired;
  SpecRevisionPtr& spec = state.specs[revision];
  for (const SpecRevisionPtr& at_hand : {desired.latest.spec, desired.before_scheduling}) {
    if (at_hand && at_hand->revision == revision) spec = at_hand;
  }
  if (!spec) spec = schedule_store_.ReadSpec(*desired.object, revision);
  if (spec && spec->id != IdOf(desired.latest.spec)) spec = WithUnstagedEdits(spec, desired, state.schedule);
  return spec;
}

// The present one too: when the next edit comes, it is what the later waves go on running.
std::vector<SpecRevisionPtr> Scheduler::SpecsToKeep(ObjectState& state, const Schedule& schedule) {
  std::map<api::Revision, SpecRevisionPtr> needed;
  for (const auto& [cluster, revision] : schedule.runs) {
    if (SpecRevisionPtr spec = SpecOf(state, revision)) needed[revision] = std::move(spec);
  }
  state.specs = needed;
  std::vector<SpecRevisionPtr> kept;
  if (state.desired->policy.rollout.waves.empty()) return kept;
  kept.reserve(needed.size());
  for (auto& [revision, spec] : needed) kept.push_back(std::move(spec));
  return kept;
}

void Scheduler::Assign(ObjectState& state, const api::Json& object) {
  const DesiredObject& desired = *state.desired;
  const Assignments before = desired.assignments;
  desired_state_.SetAssignments(desired,
                                AssignmentsOf(state.schedule, desired, object,
                                              std::bind_front(&Scheduler::SpecOf, this, std::ref(state))),
                                state.soak.blocked_reason);
  for (const auto& [name, assignment] : desired.assignments) {
    const auto old = before.find(name);
    const auto syncer = syncers_.find(name);
    if (syncer != syncers_.end() && (old == before.end() || !old->second.AsksTheSameAs(assignment)))
      syncer->second.OnDesiredChanged(state.desired);
  }
}

base::Task<> Scheduler::WriteStatus(api::ObjectPtr object, api::Json status) {
  const auto set = [&](api::Json& stored) {
    // An edit since then has asked for another pass, and has no schedule stored yet.
    if (api::StringAt(stored, {"metadata", "resourceVersion"}) == std::to_string(object->revision))
      api::Ensure(stored, {"status"}) = status;
  };
  co_await registry_.Edit(object->key, set);
}

// Members never get the time to live, so the hub honours it.
base::Task<> Scheduler::ExpireJob(ObjectState& state, const api::Json& job) {
  const std::optional<int64_t> seconds = api::IntAt(job, {"spec", "ttlSecondsAfterFinished"});
  // It may have been deleted while its status was being written.
  if (!seconds || !state.desired->object || !AssessHealth(kJobs, job).finished) co_return;
  const api::Json& ending = api::ArrayAt(job, {"status", "conditions"}).back();
  const base::WallTime finished =
      base::ParseTime(api::StringAt(ending, {"lastTransitionTime"})).value_or(clock_.Today());
  const std::chrono::seconds left = finished + std::chrono::seconds(*seconds) - clock_.Today();
  // A failure in one cluster ends the hub's Job, but must not cut the others short.
  const bool running = std::ranges::any_of(MemberReportsOf(*state.desired), [](const MemberReport& member) {
    return member.report && !member.report->finished;
  });
  if (left > 0s) state.due = clock_.Now() + left;
  if (left > 0s || running) co_return;
  registry::Deletion deletion{.key = state.desired->key, .uid = state.uid};
  co_await registry_.Writes().Delete(std::move(deletion));
}

base::Task<> Scheduler::WatchOutages() {
  for (;;) {
    co_await clock_.Sleep(1s);
    std::vector<Outages::Observation> observations;
    observations.reserve(syncers_.size());
    for (const auto& [name, syncer] : syncers_)
      observations.push_back(
          {.cluster = name, .up = syncer.IsUp(), .grace = FailoverGrace(syncer.Cluster())});
    if (outages_.Update(observations, clock_.Now())) OnFleetChanged();
  }
}

}  // namespace kubefed::sync
