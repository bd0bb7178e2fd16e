#include "sync/member/copy_status.h"

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

Action NextFor(const MemberState& member, const DesiredObject& desired, const Copy* copy) {
  if (copy) return member.cache.Next(*copy);
  return member.Wants(desired) && !member.cache.IsSpent(desired, nullptr) ? Action::kCreate : Action::kNone;
}

// For an object that is not wanted there now, and has nothing to be done.
SyncStatus AbsenceOf(const MemberState& member, const DesiredObject& desired, bool explain) {
  SyncStatus absent{.state = CopyState::kNotSelected};
  if (!desired.object || desired.awaits_copies ||
      Place(desired.GetPolicies(), member.cluster, explain ? &absent.reason : nullptr) !=
          Selection::kSelected)
    return absent;
  if (desired.AssignmentFor(member.cluster.name)) return {CopyState::kNotSelected, "its share is zero"};
  return member.cluster.paused ? SyncStatus{CopyState::kPaused, "the member is paused"}
                               : SyncStatus{CopyState::kPending, desired.blocked_reason};
}

// Whether the member has what its assignment says, healthy or not.
SyncStatus DeliveryOf(const MemberState& member, const DesiredObject& desired, const Copy* copy,
                      Action action) {
  const bool wanted = member.Wants(desired);
  if (std::optional<SyncStatus> obstacle = ObstacleFor(member, desired)) {
    if (!wanted) obstacle->state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving;
    return *obstacle;
  }
  if (action == Action::kNone && !(copy && copy->observed) && !member.cache.ReportOf(desired)) {
    const Assignment& assignment = *desired.AssignmentFor(member.cluster.name);
    if (assignment.over) return {CopyState::kNotSelected, "the Job had finished before it came to run there"};
    return {CopyState::kFailed, "the Job vanished unwatched and may have finished, so it is not run again"};
  }
  if (action == Action::kNone) return {.state = CopyState::kSynced};
  if (action == Action::kUse) return {CopyState::kSynced, "the member's own Namespace is used"};
  if (const DesiredObject* awaited = member.cache.Awaited(desired, action)) {
    return {CopyState::kPending,
            fmt::format("waiting for our copy of {}/{}", awaited->key.resource, awaited->key.name)};
  }
  if (copy && copy->problem) return *copy->problem;
  if (!wanted) return {.state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving};
  return {CopyState::kPending,
          action == Action::kWait ? "an object of this name is still being deleted" : ""};
}

}  // namespace

std::optional<SyncStatus> ObstacleFor(const MemberState& member, const DesiredObject& desired) {
  if (member.watches.IsSuperseded())
    return SyncStatus{CopyState::kFailed, "another hub has taken the member over"};
  const Reflector* reflector = member.watches.ReflectorOf(desired.key);
  // Why not is only for those who may get the Cluster.
  if (!reflector) return SyncStatus{CopyState::kPending, "the member is not ready"};
  switch (reflector->State()) {
    case ReflectorState::kStarting:
      return SyncStatus{CopyState::kPending, "listing the member's copies"};
    case ReflectorState::kFailing:
      return SyncStatus{reflector->KeepsFailing() ? CopyState::kFailed : CopyState::kPending,
                        "cannot watch this kind: " + client::WithoutConnectionDetails(reflector->Failure())};
    case ReflectorState::kUnserved: {
      const DesiredObjectPtr definition = member.fleet.desired_state.Find(
          {.resource = std::string(api::kDefinitions), .name = desired.key.resource});
      if (definition && member.Wants(*definition))
        return SyncStatus{CopyState::kPending, "waiting for its definition"};
      return SyncStatus{CopyState::kFailed, "the member does not serve " + desired.key.resource};
    }
    case ReflectorState::kLive:
      break;
  }
  if (const auto* unconfirmed = std::get_if<AwaitingConfirmation>(&member.join)) {
    return SyncStatus{
        CopyState::kPending,
        fmt::format("joining would remove {0} copies; run `kubefed join {1} --confirm-removals {0}`",
                    unconfirmed->removals, member.cluster.name)};
  }
  if (!member.HasJoined()) return SyncStatus{CopyState::kPending, "the member has not finished joining"};
  return std::nullopt;
}

MemberHealth HealthOf(const MemberState& member) {
  MemberHealth health{.paused = member.cluster.paused && member.queue.Taken() == 0};
  std::tie(health.readiness, health.message) = member.watches.GetReadiness();
  if (const auto* joined = std::get_if<Joined>(&member.join)) {
    health.joined = true;
    health.removals_on_join = joined->removals;
  } else if (const auto* unconfirmed = std::get_if<AwaitingConfirmation>(&member.join)) {
    health.joined = false;
    health.removals_on_join = unconfirmed->removals;
  }
  if (member.watches.IsSuperseded()) health.superseded_by = member.watches.SupersededBy();
  if (const Fence* fence = member.watches.GetFence()) {
    health.connecting =
        fence->IsStarting() || (fence->GetState() == Fence::State::kTakingOver && !member.cluster.paused);
  } else {
    health.connecting = health.readiness == Readiness::kConnecting;
  }
  if (!IsLeaving(member.cluster) || health.readiness != Readiness::kClusterReady ||
      !member.watches.IsListed(true))
    return health;
  health.remaining = 0;
  for (const auto& [id, copy] : member.cache.Copies()) {
    const Action action = member.cache.Next(copy);
    const bool kept = copy.problem && copy.problem->state == CopyState::kKept;
    if (kept || action == Action::kReportStray ||
        (action == Action::kNone && copy.observed && copy.observed->mark)) {
      ++health.kept;
    } else {
      ++*health.remaining;
    }
  }
  return health;
}

SyncStatus StatusOf(const MemberState& member, const DesiredObject& desired, bool explain) {
  const Copy* copy = member.cache.Find(desired.id);
  const Action action = NextFor(member, desired, copy);
  if (action == Action::kNone && !member.Wants(desired)) return AbsenceOf(member, desired, explain);
  if (member.cluster.paused) return {CopyState::kPaused, "the member is paused"};
  SyncStatus status = DeliveryOf(member, desired, copy, action);
  if (status.state != CopyState::kSynced) return status;
  if (IdOf(desired.AssignmentFor(member.cluster.name)->spec) != IdOf(desired.latest.spec))
    return {CopyState::kPending, desired.blocked_reason};
  const StatusReportPtr report = member.cache.ReportOf(desired);
  if (!report || report->health == Health::kHealthy) return status;
  return {report->health == Health::kFailed ? CopyState::kUnhealthy : CopyState::kProgressing,
          report->reason};
}

MemberReport ReportFor(const MemberState& member, const DesiredObject& desired) {
  const Copy* copy = member.cache.Find(desired.id);
  const Reflector* reflector = member.watches.ReflectorOf(desired.key);
  MemberReport report{
      .cluster = &member.cluster,
      .has_copy = copy && copy->observed && copy->observed->mark &&
                  copy->observed->mark->source_uid == desired.object->uid,
      .reason = desired.blocked_reason,
      .listing = reflector ? reflector->State() == ReflectorState::kStarting : member.watches.IsConnecting(),
      .reachable = member.watches.IsUp(),
      .report = member.watches.LiveReflectorOf(desired.key) ? member.cache.ReportOf(desired) : nullptr};
  if (member.Wants(desired)) {
    Action action = NextFor(member, desired, copy);
    // Most checks find nothing, and must not make the status flicker.
    if (action == Action::kCheck && !copy->problem && !copy->lacks_fields) action = Action::kNone;
    // It may look right only until a write for an earlier assignment lands.
    if (action == Action::kNone && copy && copy->applying) action = Action::kUpdate;
    const SyncStatus delivery = DeliveryOf(member, desired, copy, action);
    if (delivery.state == CopyState::kSynced) {
      report.delivered = desired.AssignmentFor(member.cluster.name)->spec->revision;
    } else {
      report.reason = delivery.reason;
      report.stuck = delivery.state != CopyState::kPending;
    }
  }
  if (report.reason.empty()) report.reason = "it does not have this revision yet";
  return report;
}

bool IsCleanOf(const MemberState& member, const DesiredObject& desired, const TrackedTombstone& tracked,
               base::Instant since) {
  if (!HasRights(member.cluster, desired.key) || !member.fleet.kinds.contains(desired.key.resource))
    return true;
  const Reflector* reflector = member.watches.ReflectorOf(desired.key);
  if (!reflector || reflector->State() == ReflectorState::kStarting ||
      reflector->State() == ReflectorState::kFailing || reflector->Since() > since)
    return false;
  const Copy* copy = member.cache.Find(desired.id);
  if (!copy) return true;
  if (copy->observed)
    return !copy->observed->mark || copy->observed->mark->source_uid != tracked.tombstone.uid;
  return !copy->needs_read && !member.queue.IsTaken(desired);
}

bool IsRemoving(const MemberState& member, const DesiredObject& desired) {
  if (member.cluster.paused || !member.HasJoined() || !member.watches.Target() ||
      member.watches.IsSuperseded() || !HasRights(member.cluster, desired.key) ||
      !member.fleet.kinds.contains(desired.key.resource))
    return false;
  if (!member.watches.IsUp()) return member.watches.IsConnecting();
  const Reflector* reflector = member.watches.ReflectorOf(desired.key);
  if (!reflector || reflector->State() != ReflectorState::kLive)
    return reflector && reflector->State() == ReflectorState::kStarting;
  const Copy* copy = member.cache.Find(desired.id);
  return copy && member.cache.Next(*copy) != Action::kReportStray;
}

}  // namespace kubefed::sync
