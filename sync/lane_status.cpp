// What a lane says of its member and its copies.
#include <ranges>

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/client/call.h"
#include "sync/lane.h"

namespace kubefed::sync {

using api::CopyState;

std::pair<Readiness, std::string> Lane::GetReadiness() const {
  using enum Readiness;
  if (IsSuperseded()) {
    return {
        kSuperseded,
        fmt::format(
            "a hub that was restored from a backup has taken this member over, so this hub writes nothing "
            "to it or to DNS; `kubefed resume {}` takes it back",
            cluster_.name)};
  }
  if (!link_) return {kCredentialsUnusable, access_failure_};
  switch (link_->State()) {
    case LinkState::kConnecting:
      return {kConnecting, "connecting"};
    case LinkState::kRefused:
      return {kClusterNotReady, link_->Failure()};
    case LinkState::kUnreachable:
      return {kClusterNotReachable, link_->Failure()};
    case LinkState::kUp:
      break;
  }
  const Fence& fence = watches_->fence;
  if (const std::optional<api::Status> failure = fence.Failure())
    return {kWatchFailing, "cannot read or write the hub's Lease: " + failure->message};
  // Trouble with one kind belongs to its copies. It is the member's only if no watch works.
  const auto feeds = link_->Feeds() | std::views::values;
  const auto failing = std::ranges::find(feeds, FeedState::kFailing, &Feed::State);
  if (failing != feeds.end() && !fence.IsWatching() &&
      !std::ranges::contains(feeds, FeedState::kLive, &Feed::State)) {
    const Feed& feed = *failing;
    return {kWatchFailing,
            fmt::format("cannot watch {}: {}", feed.Collection().resource, feed.Failure().message)};
  }
  if (!connected_ || fence.IsStarting()) return {kConnecting, "listing its copies"};
  return {kClusterReady, ""};
}

int64_t Lane::SupersededBy() const {
  return std::max(
      {cluster_.superseded_by, highest_epoch_seen_, watches_ ? watches_->fence.HighestSeen() : 0});
}

bool Lane::IsListed(bool strictly) const {
  return std::ranges::all_of(link_->Feeds() | std::views::values, [&](const Feed& feed) {
    return feed.State() == FeedState::kLive || feed.State() == FeedState::kUnserved ||
           (!strictly && feed.KeepsFailing());
  });
}

Health Lane::GetHealth() const {
  Health health{.removals_on_join = removals_on_join_.value_or(0),
                .paused = cluster_.paused && queue_.Taken() == 0};
  std::tie(health.readiness, health.message) = GetReadiness();
  if (joined_ || removals_on_join_) health.joined = joined_;
  if (IsSuperseded()) health.superseded_by = SupersededBy();
  if (watches_) {
    const Fence& fence = watches_->fence;
    health.connecting =
        fence.IsStarting() || (fence.GetState() == Fence::State::kTakingOver && !cluster_.paused);
  } else {
    health.connecting = health.readiness == Readiness::kConnecting;
  }
  if (!IsLeaving(cluster_) || health.readiness != Readiness::kClusterReady || !IsListed(true)) return health;
  health.remaining = 0;
  for (const auto& [id, copy] : ledger_.Copies()) {
    const Action action = ledger_.Next(copy);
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

bool Lane::HoldingsAreWhole() const {
  return IsUp() && std::ranges::all_of(link_->Feeds(), [](const auto& item) {
           return item.second.State() == FeedState::kLive;
         });
}

api::StringMap Lane::ServedVersions() const {
  api::StringMap versions;
  for (const auto& [collection, feed] : link_->Feeds()) {
    if (feed.State() != FeedState::kUnserved) versions.emplace(collection.resource, feed.ApiVersion());
  }
  return versions;
}

// What keeps the lane from working on the entry's whole kind.
std::optional<Problem> Lane::Obstacle(const Entry& entry) const {
  if (IsSuperseded()) return Problem{CopyState::kFailed, "another hub has taken the member over"};
  const Feed* feed = FeedOf(entry.key);
  // Why not is only for those who may get the Cluster.
  if (!feed) return Problem{CopyState::kPending, "the member is not ready"};
  switch (feed->State()) {
    case FeedState::kStarting:
      return Problem{CopyState::kPending, "listing the member's copies"};
    case FeedState::kFailing:
      return Problem{feed->KeepsFailing() ? CopyState::kFailed : CopyState::kPending,
                     "cannot watch this kind: " + client::WithoutConnectionDetails(feed->Failure())};
    case FeedState::kUnserved: {
      const EntryPtr definition =
          fleet_.catalog.Find({.resource = std::string(api::kDefinitions), .name = entry.key.resource});
      if (definition && ledger_.WishFor(*definition) == Wish::kWanted)
        return Problem{CopyState::kPending, "waiting for its definition"};
      return Problem{CopyState::kFailed, "the member does not serve " + entry.key.resource};
    }
    case FeedState::kLive:
      break;
  }
  if (!joined_) {
    return Problem{
        CopyState::kPending,
        removals_on_join_
            ? fmt::format("joining would remove {0} copies; run `kubefed join {1} --confirm-removals {0}`",
                          *removals_on_join_, cluster_.name)
            : "the member has not finished joining"};
  }
  return std::nullopt;
}

Action Lane::NextFor(const Entry& entry, const Copy* copy) const {
  if (copy) return ledger_.Next(*copy);
  return ledger_.WishFor(entry) == Wish::kWanted && !ledger_.IsSpent(entry, nullptr) ? Action::kCreate
                                                                                     : Action::kNone;
}

// For an entry that is not wanted there now, and has nothing to be done.
Problem Lane::AbsenceOf(const Entry& entry, bool explain) const {
  Problem absent{.state = CopyState::kNotSelected};
  if (!entry.object || entry.awaits_copies ||
      Place(entry.GetBounds(), cluster_, explain ? &absent.reason : nullptr) != Verdict::kSelected)
    return absent;
  if (entry.OrderFor(cluster_.name)) return {CopyState::kNotSelected, "its share is zero"};
  return cluster_.paused ? Problem{CopyState::kPaused, "the member is paused"}
                         : Problem{CopyState::kPending, entry.holdup};
}

// Whether the member has what its order says, healthy or not.
Problem Lane::DeliveryOf(const Entry& entry, const Copy* copy, Action action) const {
  const bool wanted = ledger_.WishFor(entry) == Wish::kWanted;
  if (std::optional<Problem> obstacle = Obstacle(entry)) {
    if (!wanted) obstacle->state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving;
    return *obstacle;
  }
  if (action == Action::kNone && !(copy && copy->observed) && !ledger_.ReportOf(entry)) {
    const Order& order = *entry.OrderFor(cluster_.name);
    if (order.over) return {CopyState::kNotSelected, "the Job had finished before it came to run there"};
    return {CopyState::kFailed, "the Job vanished unwatched and may have finished, so it is not run again"};
  }
  if (action == Action::kNone) return {.state = CopyState::kSynced};
  if (action == Action::kUse) return {CopyState::kSynced, "the member's own Namespace is used"};
  if (const Entry* awaited = ledger_.Awaited(entry, action)) {
    return {CopyState::kPending,
            fmt::format("waiting for our copy of {}/{}", awaited->key.resource, awaited->key.name)};
  }
  if (copy && copy->problem) return *copy->problem;
  if (!wanted) return {.state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving};
  return {CopyState::kPending,
          action == Action::kWait ? "an object of this name is still being deleted" : ""};
}

Problem Lane::StatusOf(const Entry& entry, bool explain) const {
  const Copy* copy = ledger_.Find(entry.id);
  const Action action = NextFor(entry, copy);
  if (action == Action::kNone && ledger_.WishFor(entry) != Wish::kWanted) return AbsenceOf(entry, explain);
  if (cluster_.paused) return {CopyState::kPaused, "the member is paused"};
  Problem status = DeliveryOf(entry, copy, action);
  if (status.state != CopyState::kSynced) return status;
  if (entry.OrderFor(cluster_.name)->edition != entry.plain.edition)
    return {CopyState::kPending, entry.holdup};
  const ReportPtr report = ledger_.ReportOf(entry);
  if (!report || report->vigour == Vigour::kHealthy) return status;
  return {report->vigour == Vigour::kFailed ? CopyState::kUnhealthy : CopyState::kProgressing,
          report->reason};
}

Standing Lane::StandingOf(const Entry& entry) const {
  const Copy* copy = ledger_.Find(entry.id);
  const Feed* feed = FeedOf(entry.key);
  Standing standing{.cluster = &cluster_,
                    .has_copy = copy && copy->observed && copy->observed->mark &&
                                copy->observed->mark->source_uid == entry.object->uid,
                    .trouble = entry.holdup,
                    .listing = feed ? feed->State() == FeedState::kStarting
                                    : link_ && link_->State() == LinkState::kConnecting,
                    .reachable = IsUp(),
                    .report = LiveFeedOf(entry.key) ? ledger_.ReportOf(entry) : nullptr};
  if (ledger_.WishFor(entry) == Wish::kWanted) {
    Action action = NextFor(entry, copy);
    // Most checks find nothing, and must not make the status flicker.
    if (action == Action::kCheck && !copy->problem && !copy->lacks_fields) action = Action::kNone;
    // It may look right only until a write for an earlier order lands.
    if (action == Action::kNone && copy && copy->applying) action = Action::kUpdate;
    const Problem delivery = DeliveryOf(entry, copy, action);
    if (delivery.state == CopyState::kSynced) {
      standing.delivered = entry.OrderFor(cluster_.name)->edition->revision;
    } else {
      standing.trouble = delivery.reason;
      standing.stuck = delivery.state != CopyState::kPending;
    }
  }
  if (standing.trouble.empty()) standing.trouble = "it does not have this revision yet";
  return standing;
}

bool Lane::IsCleanOf(const Entry& entry, const Grave& grave, base::Instant since) const {
  if (!HasRights(cluster_, entry.key) || !fleet_.kinds.contains(entry.key.resource)) return true;
  const Feed* feed = FeedOf(entry.key);
  if (!feed || feed->State() == FeedState::kStarting || feed->State() == FeedState::kFailing ||
      feed->Since() > since)
    return false;
  const Copy* copy = ledger_.Find(entry.id);
  if (!copy) return true;
  if (copy->observed) return !copy->observed->mark || copy->observed->mark->source_uid != grave.tombstone.uid;
  return !copy->unsure && !queue_.IsTaken(entry);
}

bool Lane::IsRemoving(const Entry& entry) const {
  if (cluster_.paused || !joined_ || !link_ || IsSuperseded() || !HasRights(cluster_, entry.key) ||
      !fleet_.kinds.contains(entry.key.resource))
    return false;
  if (link_->State() != LinkState::kUp) return link_->State() == LinkState::kConnecting;
  const Feed* feed = FeedOf(entry.key);
  if (!feed || feed->State() != FeedState::kLive) return feed && feed->State() == FeedState::kStarting;
  const Copy* copy = ledger_.Find(entry.id);
  return copy && ledger_.Next(*copy) != Action::kReportStray;
}

}  // namespace kubefed::sync
