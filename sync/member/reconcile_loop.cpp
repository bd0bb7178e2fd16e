#include "sync/member/reconcile_loop.h"

#include <algorithm>

#include "federation/base/log.h"
#include "sync/kinds/kind_rules.h"
#include "sync/member/copy_status.h"
#include "sync/member/retry_policy.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

// Retries of one copy, before the later ones come out of its member's budget.
constexpr int kFreeRetries = 4;

}  // namespace

ReconcileLoop::ReconcileLoop(MemberState& member) : member_(member), work_arrived_(member.fleet.clock) {
  running_.Spawn(Run());
}

void ReconcileLoop::Cancel() {
  reconciles_.Cancel();
  // A write that was cancelled may still have happened.
  for (const uint64_t id : member_.queue.Clear()) member_.cache.Find(id)->needs_read = true;
  waiting_.clear();
  busy_.reset();
}

void ReconcileLoop::Recheck(const DesiredObjectPtr& desired) {
  Enqueue(desired);
  EnqueueWaitingFor(*desired);
}

void ReconcileLoop::Enqueue(const DesiredObjectPtr& desired) {
  const bool wanted = member_.Wants(*desired);
  if (!wanted && !member_.cache.Find(desired->id)) return;
  if (member_.queue.IsTaken(*desired)) return member_.queue.Push(*desired);
  const Reflector* reflector = member_.watches.ReflectorOf(desired->key);
  if (!reflector || reflector->State() != ReflectorState::kLive) {
    if (!reflector || reflector->State() != ReflectorState::kUnserved) return;
    Forget(*desired);
    if (!wanted) return;
    member_.watches.AwaitKind(*reflector);
    if (const auto obstacle = ObstacleFor(member_, *desired))
      member_.fleet.on_problem(*desired, member_.cluster.name, *obstacle);
    return;
  }
  Copy& copy = member_.cache.Open(desired);
  if (wanted && member_.cache.NoteWanted(copy)) member_.ReportHealth();
  const Action action = member_.cache.Next(copy);
  waiting_.erase({std::exchange(copy.waits_for, 0), desired->id});
  if (const DesiredObject* awaited = member_.cache.Awaited(*desired, action)) {
    member_.queue.Remove(*desired);
    copy.waits_for = awaited->id;
    waiting_.emplace(awaited->id, desired->id);
  } else if (copy.needs_read || copy.needs_audit || (action != Action::kNone && action != Action::kUse)) {
    if (copy.queued == base::Instant()) copy.queued = member_.fleet.clock.Now();
    member_.queue.Push(*desired, RulesFor(desired->key.resource).contains_others && !Removes(action));
    work_arrived_.Notify();
  } else if (!wanted && !(copy.observed && copy.observed->mark)) {
    Forget(*desired);
  } else {
    member_.queue.Remove(*desired);
    copy.problem.reset();
    copy.queued = {};
  }
  member_.fleet.on_copy(*desired);
  if (IsLeaving(member_.cluster)) member_.ReportHealth();
}

void ReconcileLoop::EnqueueWaitingFor(const DesiredObject& awaited) {
  for (auto next = waiting_.lower_bound({awaited.id, 0});
       next != waiting_.end() && next->first == awaited.id;) {
    const Copy* waiting = member_.cache.Find(next->second);
    if (waiting && member_.cache.Awaited(*waiting->desired, member_.cache.Next(*waiting)) == &awaited) return;
    next = waiting_.erase(next);
    if (waiting) Enqueue(DesiredObjectPtr(waiting->desired));
  }
}

// The member has nothing of ours under that name, and is to get nothing.
void ReconcileLoop::Forget(const DesiredObject& desired) {
  member_.queue.Remove(desired);
  if (member_.watches.GetTakenNames()->Remove(desired.key)) work_arrived_.Notify();
  if (member_.cache.NoteAbsent(desired)) member_.ReportHealth();
  member_.cache.Close(desired.id);
}

base::Task<> ReconcileLoop::Run() {
  for (;;) {
    const base::Instant now = member_.fleet.clock.Now();
    while (member_.MayWrite()) {
      const std::optional<uint64_t> id = member_.queue.Take(now, member_.fleet.busy.InUse());
      if (!id) break;
      Copy& copy = *member_.cache.Find(*id);
      if (const Reflector* reflector = member_.watches.LiveReflectorOf(copy.desired->key)) {
        reconciles_.Spawn(Reconcile(copy, reflector->ApiVersion()));
      } else {
        // It is queued again when the watch for its kind reconnects.
        member_.queue.Finish(*copy.desired);
      }
    }
    if ((member_.queue.Taken() > 0) != (busy_ != nullptr))
      busy_ = busy_ ? nullptr : member_.fleet.busy.Take();
    if (TakenNames* names = member_.watches.GetTakenNames()) names->CloseUnused();
    if (const auto due =
            member_.MayWrite() ? member_.queue.NextDue(now, member_.fleet.busy.InUse()) : std::nullopt) {
      co_await work_arrived_.WaitFor(std::chrono::ceil<base::Duration>(*due - now));
    } else {
      co_await work_arrived_.Wait();
    }
  }
}

base::Task<> ReconcileLoop::Reconcile(Copy& copy, std::string served_version) {
  const Fleet& fleet = member_.fleet;
  const ReconcileContext context{.federation = fleet.federation,
                                 .cluster = member_.cluster,
                                 .desired_state = fleet.desired_state,
                                 .renderer = fleet.renderer,
                                 .cache = member_.cache,
                                 .transport = member_.watches.Transport(),
                                 .clock = fleet.clock,
                                 .autoscalers = &member_.watches.Autoscalers()};
  const base::Instant start = fleet.clock.Now();
  Reconciler reconciler(context, copy, std::move(served_version));
  ReconcileResult result;
  try {
    result = co_await reconciler.Run();
    RecordSuccess(reconciler, result, start);
  } catch (const api::StatusError& error) {
    api::Status failure = error.status;
    failure.message = reconciler.Client().Redacted(failure);
    result = HandleRefusal(copy, failure);
  } catch (const std::invalid_argument& error) {
    // Only an edit of the object or of the cluster's labels can mend an override.
    result = {.problem = SyncStatus{CopyState::kFailed, error.what()}};
  } catch (const std::exception& error) {
    // Its place in the queue must be given back whatever went wrong.
    base::LogError("{}: cannot sync {}/{}: {}", member_.cluster.name, copy.desired->key.resource,
                   copy.desired->key.name, error.what());
    result = {.requeue = RequeueWithBackoff(),
              .problem = SyncStatus{CopyState::kFailed, "the hub failed; its log says why"}};
  }
  Finish(copy, result);
}

void ReconcileLoop::RecordSuccess(const Reconciler& reconciler, const ReconcileResult& result,
                                  base::Instant start) {
  Copy& copy = reconciler.Client().copy;
  const bool wrote = reconciler.Client().Wrote();
  if (copy.failures >= kFreeRetries && !result.problem &&
      (wrote || std::holds_alternative<NoRequeue>(result.requeue)))
    member_.queue.RetrySucceeded();
  // The copy's wait ends also if there was nothing to write.
  const base::Instant queued = std::exchange(copy.queued, {});
  if (!wrote) return;
  if (reconciler.MustStay()) {
    base::LogWarning("{}: left {}/{} to the member: {}", member_.cluster.name, copy.desired->key.resource,
                     copy.desired->key.name, *reconciler.MustStay());
  }
  const base::Instant now = member_.fleet.clock.Now();
  member_.fleet.delivery_times.Observe(now - (queued == base::Instant() ? start : queued));
  member_.queue.Answered(*copy.desired, std::chrono::ceil<base::Duration>(now - start));
}

ReconcileResult ReconcileLoop::HandleRefusal(const Copy& copy, const api::Status& failure) {
  base::Clock& clock = member_.fleet.clock;
  if (IsMemberFault(failure)) {
    member_.queue.Failed(*copy.desired, clock.Now());
    if (failure.code == 429) {
      member_.queue.HoldAllUntil(clock.Now() + RequestedDelay(failure));
    } else {
      member_.watches.ProbeSoon();
    }
  }
  Retry retry = RetryAfter(failure, *copy.desired, member_.Wants(*copy.desired), copy.failures);
  return {.requeue = RequeueAt{clock.Now() + clock.Backoff(copy.failures + 1, retry.first, retry.longest)},
          .problem = std::move(retry.status),
          .stale = retry.lacks_namespace ? copy.desired->ns : nullptr};
}

void ReconcileLoop::Finish(Copy& copy, const ReconcileResult& result) {
  const DesiredObjectPtr desired = copy.desired;
  const bool changed_meanwhile = member_.queue.Finish(*desired);
  copy.applying = false;
  work_arrived_.Notify();
  if (member_.cluster.paused || IsLeaving(member_.cluster)) member_.ReportHealth();
  member_.fleet.on_copy(*desired);
  if (copy.lacks_fields) member_.fleet.on_dropped_fields(*desired);
  if (result.was_costly && copy.failures >= kFreeRetries) member_.queue.ChargeRetries(10);
  bool is_watched = false;
  if (result.name_is_taken) {
    is_watched =
        member_.watches.GetTakenNames()->Add(desired->key, *member_.watches.ReflectorOf(desired->key));
  } else {
    member_.watches.GetTakenNames()->Remove(desired->key);
  }
  if (result.stale && member_.watches.LiveReflectorOf(result.stale->key)) {
    member_.cache.Open(result.stale).needs_read = true;
    Recheck(result.stale);
  }
  copy.problem = result.problem ? std::make_unique<SyncStatus>(*result.problem) : nullptr;
  if (result.problem && !changed_meanwhile)
    member_.fleet.on_problem(*desired, member_.cluster.name, *result.problem);

  if (std::holds_alternative<NoRequeue>(result.requeue)) {
    copy.failures = 0;
    if (!result.problem || changed_meanwhile) Recheck(desired);
    return;
  }
  // A write that failed may still have happened, and what is polled for sends no event.
  copy.needs_read = copy.needs_read || result.problem || copy.observed;
  copy.failures = std::min(copy.failures + 1, 100);
  base::Clock& clock = member_.fleet.clock;
  base::Instant due = clock.Now();
  if (const auto* at = std::get_if<RequeueAt>(&result.requeue)) {
    due = at->time;
  } else if (is_watched && !changed_meanwhile) {
    due += clock.Jitter(10min);
  } else {
    due += clock.Backoff(copy.failures, result.problem ? 100ms : 5s, copy.lacks_fields ? 2min : 10s);
  }
  if (changed_meanwhile && copy.failures <= 2) return Recheck(desired);
  if (copy.failures >= kFreeRetries) {
    member_.queue.DelayWithinBudget(*desired, due);
  } else {
    member_.queue.Delay(*desired, due);
  }
  EnqueueWaitingFor(*desired);
}

}  // namespace kubefed::sync
