// A lane's queue: what needs a visit, when it gets one, and what follows from how it went.
#include "sync/lane.h"

#include <algorithm>

#include "federation/api/names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"
#include "sync/kind_rules.h"
#include "sync/removal_checks.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

// Retries of one copy, before the later ones come out of its member's budget.
constexpr int kFreeRetries = 4;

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

Lane::Lane(Fleet& fleet, api::Cluster cluster, UnconfirmedCopies unconfirmed)
    : fleet_(fleet),
      cluster_(std::move(cluster)),
      ledger_(fleet.federation, fleet.catalog, fleet.renderer, cluster_),
      work_arrived_(fleet.scheduler),
      listed_(fleet.scheduler),
      joined_(cluster_.Is(api::kJoinedCondition)) {
  ledger_.SetUnconfirmed(std::move(unconfirmed));
  loops_.Spawn(Dispatch());
  loops_.Spawn(Sweep());
}

void Lane::SetCluster(api::Cluster cluster) {
  const api::Cluster before = std::exchange(cluster_, std::move(cluster));
  // `kubefed join` takes the condition away before it repairs a member's access.
  if (before.Is(api::kJoinedCondition) && !cluster_.Is(api::kJoinedCondition)) {
    joined_ = false;
    removals_on_join_.reset();
  }
  const size_t confirmed = ConfirmedRemovals(cluster_.annotations);
  const UnconfirmedCopies& unconfirmed = ledger_.Unconfirmed();
  const bool confirms = confirmed != ConfirmedRemovals(before.annotations) && !unconfirmed.uids.empty() &&
                        confirmed >= unconfirmed.uids.size();
  if (confirms) ledger_.SetUnconfirmed({});
  const bool leaving_changed =
      IsLeaving(before) != IsLeaving(cluster_) || (IsLeaving(cluster_) && before.paused != cluster_.paused);
  const bool affects_all = confirms || leaving_changed;
  if (affects_all || before.labels != cluster_.labels) {
    // News of a workload makes the Conductor read every lane, so spare it those that are not affected.
    for (const EntryPtr& entry : fleet_.catalog.All()) {
      if (!affects_all && !MayDiffer(*entry, before, cluster_)) continue;
      Touch(entry);
      fleet_.on_copy(*entry);
    }
  }
  if (before.annotations != cluster_.annotations || before.paused != cluster_.paused) fleet_.on_fleet();
  if (watches_ && (before.epoch != cluster_.epoch || before.paused != cluster_.paused))
    watches_->fence.OnClusterChanged();
  ReviewListing();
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
  if (queue_.IsTaken(*entry)) return queue_.Push(*entry);
  const Feed* feed = FeedOf(entry->key);
  if (!feed || feed->State() != FeedState::kLive) {
    if (!feed || feed->State() != FeedState::kUnserved) return;
    Close(*entry);
    if (!wanted) return;
    link_->Feeds().at(feed->Collection()).WakeIfIdle();
    if (const auto obstacle = Obstacle(*entry)) fleet_.on_problem(*entry, cluster_.name, *obstacle);
    return;
  }
  Copy& copy = ledger_.Open(entry);
  if (wanted && ledger_.NoteWanted(copy)) fleet_.on_health(cluster_.name);
  const Action action = ledger_.Next(copy);
  parked_.erase({std::exchange(copy.parked_on, 0), entry->id});
  if (const Entry* awaited = ledger_.Awaited(*entry, action)) {
    queue_.Remove(*entry);
    copy.parked_on = awaited->id;
    parked_.emplace(awaited->id, entry->id);
  } else if (copy.unsure || copy.audit || (action != Action::kNone && action != Action::kUse)) {
    if (copy.queued == base::Instant()) copy.queued = fleet_.scheduler.Now();
    queue_.Push(*entry, RulesFor(entry->key.resource).contains_others && !Removes(action));
    work_arrived_.Notify();
  } else if (!wanted && !(copy.observed && copy.observed->mark)) {
    Close(*entry);
  } else {
    queue_.Remove(*entry);
    copy.problem.reset();
    copy.queued = {};
  }
  fleet_.on_copy(*entry);
  if (IsLeaving(cluster_)) fleet_.on_health(cluster_.name);
}

// The member has nothing of ours under that name, and is to get nothing.
void Lane::Close(const Entry& entry) {
  queue_.Remove(entry);
  if (watches_->taken_names.Remove(entry.key)) work_arrived_.Notify();
  if (ledger_.NoteAbsent(entry)) fleet_.on_health(cluster_.name);
  ledger_.Close(entry.id);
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

// Does what had to wait until it is known what the member holds.
void Lane::ReviewListing() {
  if (!watches_) return;
  connected_ = connected_ || std::ranges::none_of(link_->Feeds(), [](const auto& item) {
                 return item.second.State() == FeedState::kStarting;
               });
  if (!joined_ && GetReadiness().first == Readiness::kClusterReady && IsListed(false)) {
    removals_on_join_ = std::ranges::count_if(ledger_.Copies(), [&](const auto& item) {
      const Action action = ledger_.Next(item.second);
      return action == Action::kDelete ||
             (action == Action::kWithdraw && !RulesFor(item.second.entry->key.resource).holds_data);
    });
    joined_ = IsLeaving(cluster_) || *removals_on_join_ <= std::max(kMostUnconfirmedRemovals,
                                                                    ConfirmedRemovals(cluster_.annotations));
    work_arrived_.Notify();
  }
  // Until this hub may write, the one that it was restored from may still add copies.
  if (ledger_.Unconfirmed().unlisted && MayWrite() && IsListed(true)) {
    ledger_.ListUnconfirmed();
    // kube-apiserver gives a request up after a minute.
    older_hub_may_write_until_ = fleet_.scheduler.Now() + 2min;
  }
}

bool Lane::MayWrite() const {
  return joined_ && !cluster_.paused && watches_ && !IsSuperseded() &&
         watches_->fence.GetState() == Fence::State::kOpen;
}

base::Task<> Lane::Dispatch() {
  for (;;) {
    const base::Instant now = fleet_.scheduler.Now();
    while (MayWrite()) {
      const std::optional<uint64_t> id = queue_.Take(now, fleet_.busy.InUse());
      if (!id) break;
      Copy& copy = *ledger_.Find(*id);
      if (const Feed* feed = LiveFeedOf(copy.entry->key)) {
        visits_.Spawn(Work(copy, feed->ApiVersion()));
      } else {
        // It is queued again when the watch for its kind reconnects.
        queue_.Finish(*copy.entry);
      }
    }
    if ((queue_.Taken() > 0) != (busy_ != nullptr)) busy_ = busy_ ? nullptr : fleet_.busy.Take();
    if (watches_) watches_->taken_names.CloseUnused();
    if (const auto due = MayWrite() ? queue_.NextDue(now, fleet_.busy.InUse()) : std::nullopt) {
      co_await work_arrived_.WaitFor(std::chrono::ceil<base::Duration>(*due - now));
    } else {
      co_await work_arrived_.Wait();
    }
  }
}

base::Task<> Lane::Work(Copy& copy, std::string served_version) {
  const Visit::Context context{
      fleet_.federation, cluster_,           fleet_.catalog,   fleet_.renderer,
      ledger_,           link_->Transport(), fleet_.scheduler, &watches_->autoscalers};
  const base::Instant start = fleet_.scheduler.Now();
  Visit visit(context, copy, std::move(served_version));
  Outcome outcome;
  try {
    outcome = co_await visit.Run();
    if (copy.failures >= kFreeRetries && !outcome.problem &&
        (visit.Wrote() || outcome.then == Outcome::Then::kRest))
      queue_.RetrySucceeded();
    if (visit.Wrote() && visit.MustStay())
      base::LogWarning("{}: left {}/{} to the member: {}", cluster_.name, copy.entry->key.resource,
                       copy.entry->key.name, *visit.MustStay());
    // A visit that found nothing to write, or a conflict, ends the wait too.
    const base::Instant queued = std::exchange(copy.queued, {});
    if (visit.Wrote())
      fleet_.delivery_times.Observe(fleet_.scheduler.Now() - (queued == base::Instant() ? start : queued));
    if (visit.Wrote())
      queue_.Answered(*copy.entry, std::chrono::ceil<base::Duration>(fleet_.scheduler.Now() - start));
  } catch (const api::StatusError& error) {
    api::Status failure = error.status;
    failure.message = visit.Redacted(failure);
    outcome = Refused(copy, failure);
  } catch (const std::invalid_argument& error) {
    // Only an edit of the object or of the cluster's labels can mend an override.
    outcome = {.problem = Problem{CopyState::kFailed, error.what()}};
  } catch (const std::exception& error) {
    // Its place in the queue must be given back whatever went wrong.
    base::LogError("{}: cannot sync {}/{}: {}", cluster_.name, copy.entry->key.resource, copy.entry->key.name,
                   error.what());
    outcome = {.then = Outcome::Then::kPoll,
               .problem = Problem{CopyState::kFailed, "the hub failed; its log says why"}};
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
    queue_.Failed(*copy.entry, scheduler.Now());
    const base::Duration asked = std::chrono::seconds(std::min(failure.retry_after_seconds, 60));
    if (failure.code == 429) {
      queue_.HoldAllUntil(scheduler.Now() + asked);
    } else {
      link_->ProbeSoon();
    }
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
  const bool changed_meanwhile = queue_.Finish(*entry);
  copy.applying = false;
  work_arrived_.Notify();
  if (cluster_.paused || IsLeaving(cluster_)) fleet_.on_health(cluster_.name);
  fleet_.on_copy(*entry);
  if (copy.lacks_fields) fleet_.on_dropped_fields(*entry);
  if (outcome.was_costly && copy.failures >= kFreeRetries) queue_.ChargeRetries(10);
  bool is_watched = false;
  if (outcome.name_is_taken) {
    is_watched = watches_->taken_names.Add(entry->key, *FeedOf(entry->key));
  } else {
    watches_->taken_names.Remove(entry->key);
  }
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
  if (outcome.then == Outcome::Then::kPoll) {
    base::Scheduler& scheduler = fleet_.scheduler;
    const base::Duration longest = copy.lacks_fields ? 2min : 10s;
    outcome.at =
        scheduler.Now() + (is_watched && !changed_meanwhile
                               ? scheduler.Jitter(10min)
                               : scheduler.Backoff(copy.failures, outcome.problem ? 100ms : 5s, longest));
  }
  if (changed_meanwhile && copy.failures <= 2) return Consider(entry);
  if (copy.failures >= kFreeRetries) {
    queue_.DelayWithinBudget(*entry, outcome.at);
  } else {
    queue_.Delay(*entry, outcome.at);
  }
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
