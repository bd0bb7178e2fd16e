// A lane's queue: what needs a visit, when it gets one, and what follows from how it went.
#include "sync/lane.h"

#include <algorithm>

#include "federation/api/names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

bool LacksNamespace(const api::Status& failure) {
  return (failure.code == 404 && failure.kind == api::kNamespaces) ||
         std::ranges::count(failure.causes, "NamespaceTerminating", &api::Cause::reason) > 0;
}

// Whether what a cluster is to have of the entry may change with its labels.
bool MayDiffer(const Entry& entry, const api::Cluster& was, const api::Cluster& is) {
  return entry.object && (entry.NeedsOrders() || !entry.directives.overrides.empty() ||
                          Place(entry.GetBounds(), was) != Place(entry.GetBounds(), is));
}

}  // namespace

Lane::Lane(Fleet& fleet, api::Cluster cluster)
    : fleet_(fleet),
      cluster_(std::move(cluster)),
      ledger_(fleet.federation, fleet.catalog, fleet.renderer, cluster_),
      work_arrived_(fleet.scheduler),
      listed_(fleet.scheduler),
      joined_(cluster_.Is(api::kJoinedCondition)) {
  loops_.Spawn(Dispatch());
  loops_.Spawn(Sweep());
}

void Lane::SetCluster(api::Cluster cluster) {
  const api::Cluster before = std::exchange(cluster_, std::move(cluster));
  const bool leaving_changed = IsLeaving(before) != IsLeaving(cluster_);
  if (leaving_changed || before.labels != cluster_.labels) {
    // News of a workload makes the Conductor read every lane, so spare it those that are not affected.
    for (const EntryPtr& entry : fleet_.catalog.All()) {
      if (!leaving_changed && !MayDiffer(*entry, before, cluster_)) continue;
      Touch(entry);
      fleet_.on_copy(*entry);
    }
  }
  if (before.annotations != cluster_.annotations || before.paused != cluster_.paused) fleet_.on_fleet();
  CountRemovalsOnJoin();
  work_arrived_.Notify();
  fleet_.on_health(cluster_.name);
}

void Lane::Touch(const EntryPtr& entry) {
  if (Copy* copy = ledger_.Find(entry->id)) {
    copy->problem.reset();
    copy->failures = 0;
  }
  Consider(entry);
}

void Lane::Consider(const EntryPtr& entry) {
  Schedule(entry);
  Unpark(*entry);
}

void Lane::Schedule(const EntryPtr& entry) {
  const bool wanted = ledger_.WishFor(*entry) == Wish::kWanted;
  if (!wanted && !ledger_.Find(entry->id)) return;
  if (queue_.IsTaken(entry->id)) return queue_.Push(entry->id);
  const Feed* feed = FeedOf(entry->key);
  if (!feed || feed->State() != FeedState::kLive) {
    if (!feed || feed->State() != FeedState::kUnserved) return;
    queue_.Remove(entry->id);
    ledger_.Close(entry->id);
    if (const auto obstacle = Obstacle(*entry); wanted && obstacle)
      fleet_.on_problem(*entry, cluster_.name, *obstacle);
    return;
  }

  Copy& copy = ledger_.Open(entry);
  const Action action = ledger_.Next(copy);
  parked_.erase({std::exchange(copy.parked_on, 0), entry->id});
  if (const Entry* awaited = ledger_.Awaited(*entry, action)) {
    queue_.Remove(entry->id);
    copy.parked_on = awaited->id;
    parked_.emplace(awaited->id, entry->id);
  } else if (copy.unsure || copy.audit || (action != Action::kNone && action != Action::kUse)) {
    if (copy.queued == base::Instant()) copy.queued = fleet_.scheduler.Now();
    queue_.Push(entry->id, RulesFor(entry->key.resource).contains_others && !Removes(action));
    work_arrived_.Notify();
  } else {
    queue_.Remove(entry->id);
    copy.problem.reset();
    copy.queued = {};
    if (!wanted && !(copy.observed && copy.observed->mark)) ledger_.Close(entry->id);
  }
  fleet_.on_copy(*entry);
  if (IsLeaving(cluster_)) fleet_.on_health(cluster_.name);
}

void Lane::Unpark(const Entry& awaited) {
  for (auto next = parked_.lower_bound({awaited.id, 0});
       next != parked_.end() && next->first == awaited.id;) {
    const Copy* waiting = ledger_.Find(next->second);
    if (waiting && ledger_.Awaited(*waiting->entry, ledger_.Next(*waiting)) == &awaited) return;
    next = parked_.erase(next);
    if (waiting) Schedule(EntryPtr(waiting->entry));
  }
}

void Lane::CountRemovalsOnJoin() {
  if (joined_ || GetReadiness().first != Readiness::kClusterReady) return;
  removals_on_join_ = std::ranges::count_if(ledger_.Copies(), [&](const auto& item) {
    return ledger_.Next(item.second) == Action::kWithdraw &&
           !RulesFor(item.second.entry->key.resource).holds_data;
  });
  joined_ = IsLeaving(cluster_) ||
            *removals_on_join_ <= std::max(kMostUnconfirmedRemovals, ConfirmedRemovals(cluster_.annotations));
  work_arrived_.Notify();
}

bool Lane::HasRoom() const {
  return joined_ && !cluster_.paused && queue_.Taken() < window_.Size(fleet_.busy.use_count() - 1);
}

base::Task<> Lane::Dispatch() {
  for (;;) {
    const base::Instant now = fleet_.scheduler.Now();
    while (HasRoom() && now >= quiet_until_) {
      const std::optional<uint64_t> id = queue_.Take(now);
      if (!id) break;
      Copy& copy = *ledger_.Find(*id);
      if (const Feed* feed = LiveFeedOf(copy.entry->key)) {
        visits_.Spawn(Work(copy, feed->ApiVersion()));
      } else {
        // It is considered again when its feed returns.
        queue_.Finish(*id);
      }
    }
    busy_ = queue_.Taken() > 0 ? fleet_.busy : nullptr;
    const std::optional<base::Instant> due = now < quiet_until_ ? quiet_until_ : queue_.NextDue();
    if (due && HasRoom()) {
      co_await work_arrived_.WaitFor(std::chrono::ceil<base::Duration>(*due - now));
    } else {
      co_await work_arrived_.Wait();
    }
  }
}

base::Task<> Lane::Work(Copy& copy, std::string served_version) {
  const Visit::Context context{fleet_.federation, cluster_,           fleet_.catalog,   fleet_.renderer,
                               ledger_,           link_->Transport(), fleet_.scheduler, true};
  const base::Instant start = fleet_.scheduler.Now();
  Visit visit(context, copy, std::move(served_version));
  Outcome outcome;
  try {
    outcome = co_await visit.Run();
    server_errors_ = 0;
    if (visit.Wrote() && visit.MustStay())
      base::LogWarning("{}: left {}/{} to the member: {}", cluster_.name, copy.entry->key.resource,
                       copy.entry->key.name, *visit.MustStay());
    // A visit that found nothing to write, or a conflict, ends the wait too.
    const base::Instant queued = std::exchange(copy.queued, {});
    if (visit.Wrote())
      fleet_.delivery_times.Observe(fleet_.scheduler.Now() - (queued == base::Instant() ? start : queued));
    if (visit.Wrote()) window_.Answered(std::chrono::ceil<base::Duration>(fleet_.scheduler.Now() - start));
  } catch (const api::StatusError& error) {
    api::Status failure = error.status;
    failure.message = visit.Redacted(std::move(failure.message));
    outcome = Refused(copy, failure);
  } catch (const std::invalid_argument& error) {
    // Only an edit of the object or of the cluster's labels can mend an override.
    outcome = {.problem = Problem{CopyState::kFailed, error.what()}};
  }
  Settle(copy, std::move(outcome));
}

Outcome Lane::Refused(Copy& copy, const api::Status& failure) {
  base::Scheduler& scheduler = fleet_.scheduler;
  const auto retry = [&](CopyState state, std::string reason, base::Duration first, base::Duration cap) {
    return Outcome{.then = Outcome::Then::kRetryAt,
                   .problem = Problem{state, base::Shortened(std::move(reason))},
                   .at = scheduler.Now() + scheduler.Backoff(copy.failures + 1, first, cap)};
  };
  if (failure.code == 409)
    return retry(copy.failures < 8 ? CopyState::kPending : CopyState::kFailed, failure.message, 5ms, 10s);
  if (client::IsOutage(failure) || failure.code >= 500) {
    window_.Overloaded();
    const base::Duration asked = std::chrono::seconds(std::min(failure.retry_after_seconds, 60));
    // One broken webhook must not slow the other kinds, so only a run of errors quiets the whole lane.
    const base::Duration pause = ++server_errors_ > 16 ? scheduler.Jitter(200ms) : 0ms;
    quiet_until_ =
        std::max(quiet_until_, scheduler.Now() + (failure.code == 429 ? std::max(asked, pause) : pause));
    if (failure.code != 429) link_->ProbeSoon();
    return retry(client::IsOutage(failure) ? CopyState::kPending : CopyState::kFailed, failure.message,
                 200ms + asked, 30s + asked);
  }
  if (LacksNamespace(failure)) {
    Outcome outcome = retry(CopyState::kPending, failure.message, 100ms, 10s);
    outcome.doubted = copy.entry->ns;
    return outcome;
  }
  if (failure.code != 404) return retry(CopyState::kFailed, failure.message, 1s, 1min);
  if (ledger_.WishFor(*copy.entry) != Wish::kWanted || failure.name == copy.entry->key.name) {
    return retry(CopyState::kPending, failure.message, 5ms, 10s);
  }
  return retry(
      copy.failures < 3 ? CopyState::kPending : CopyState::kFailed,
      "the member does not serve " + copy.entry->key.resource + " in " + copy.entry->object->api_version,
      200ms, 15s);
}

void Lane::Settle(Copy& copy, Outcome outcome) {
  const EntryPtr entry = copy.entry;
  const bool changed_meanwhile = queue_.Finish(entry->id);
  copy.applying = false;
  work_arrived_.Notify();
  if (cluster_.paused || IsLeaving(cluster_)) fleet_.on_health(cluster_.name);
  fleet_.on_copy(*entry);
  if (copy.autoscaled) WatchAutoscalers(entry->key);
  if (outcome.doubted && LiveFeedOf(outcome.doubted->key)) {
    ledger_.Open(outcome.doubted).unsure = true;
    Consider(outcome.doubted);
  }
  copy.problem = outcome.problem ? std::make_unique<Problem>(*outcome.problem) : nullptr;
  if (outcome.problem && !changed_meanwhile) fleet_.on_problem(*entry, cluster_.name, *outcome.problem);

  if (outcome.then == Outcome::Then::kRest) {
    copy.failures = 0;
    if (!outcome.problem || changed_meanwhile) Consider(entry);
    return;
  }
  // A write that failed may still have happened, and what is polled for sends no event.
  copy.unsure = copy.unsure || outcome.problem || copy.observed;
  copy.failures = std::min(copy.failures + 1, 100);
  if (outcome.then == Outcome::Then::kPoll)
    outcome.at =
        fleet_.scheduler.Now() + fleet_.scheduler.Backoff(copy.failures, outcome.problem ? 100ms : 5s, 10s);
  if (changed_meanwhile && copy.failures <= 2) return Consider(entry);
  queue_.Delay(entry->id, outcome.at);
  Unpark(*entry);
}

// Metadata misses a few kinds of drift that came while nobody watched, such as a restore in the member.
base::Task<> Lane::Sweep() {
  for (;;) {
    // About twenty reads a second for the whole fleet.
    const base::Duration pace = std::max<base::Duration>(200ms, 60ms * static_cast<int64_t>(fleet_.lanes));
    while (unswept_.empty()) co_await listed_.Wait();
    co_await fleet_.scheduler.Sleep(fleet_.scheduler.Jitter(pace));
    Copy* copy = ledger_.Find(unswept_.back());
    unswept_.pop_back();
    if (!copy || !copy->observed || copy->observed->trust != Trust::kUnchecked) continue;
    copy->audit = true;
    Consider(EntryPtr(copy->entry));
  }
}

}  // namespace kubefed::sync
