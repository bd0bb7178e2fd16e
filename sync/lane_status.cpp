// What a lane says of its member and its copies.
#include <fmt/core.h>

#include "federation/api/names.h"
#include "sync/lane.h"

namespace kubefed::sync {

using api::CopyState;

std::pair<Readiness, std::string> Lane::GetReadiness() const {
  using enum Readiness;
  if (!link_) return {kCredentialsUnusable, access_failure_};
  switch (link_->State()) {
    case LinkState::kConnecting: return {kConnecting, "connecting"};
    case LinkState::kRefused: return {kClusterNotReady, link_->Failure()};
    case LinkState::kUnreachable: return {kClusterNotReachable, link_->Failure()};
    case LinkState::kUp: break;
  }
  bool starting = false;
  for (const auto& [collection, feed] : link_->Feeds()) {
    if (feed.State() == FeedState::kFailing) return {kWatchFailing, fmt::format("cannot watch {}: {}", collection.resource, feed.Failure().message)};
    starting = starting || feed.State() == FeedState::kStarting;
  }
  if (starting) return {kConnecting, "listing its copies"};
  return {kClusterReady, ""};
}

Health Lane::GetHealth() const {
  Health health{.removals_on_join = removals_on_join_.value_or(0), .paused = cluster_.paused && queue_.Taken() == 0};
  std::tie(health.readiness, health.message) = GetReadiness();
  if (joined_ || removals_on_join_) health.joined = joined_;
  if (!IsLeaving(cluster_) || health.readiness != Readiness::kClusterReady) return health;
  health.remaining = 0;
  for (const auto& [id, copy] : ledger_.Copies()) {
    const Action action = ledger_.Next(copy);
    const bool kept = copy.problem && copy.problem->state == CopyState::kKept;
    if (kept || action == Action::kReportStray || (action == Action::kNone && copy.observed && copy.observed->mark)) {
      ++health.kept;
    } else {
      ++*health.remaining;
    }
  }
  return health;
}

// What keeps the lane from working on the entry's whole kind.
std::optional<Problem> Lane::Obstacle(const Entry& entry) const {
  const Feed* feed = FeedOf(entry.key);
  if (!feed) return Problem{CopyState::kPending, "the member is not ready: " + GetReadiness().second};
  switch (feed->State()) {
    case FeedState::kStarting: return Problem{CopyState::kPending, "listing the member's copies"};
    case FeedState::kFailing: return Problem{CopyState::kFailed, "cannot watch this kind: " + feed->Failure().message};
    case FeedState::kUnserved: {
      const EntryPtr definition = fleet_.catalog.Find({.resource = std::string(api::kDefinitions), .name = entry.key.resource});
      if (definition && ledger_.WishFor(*definition) == Wish::kWanted) return Problem{CopyState::kPending, "waiting for its definition"};
      return Problem{CopyState::kFailed, "the member does not serve " + entry.key.resource};
    }
    case FeedState::kLive: break;
  }
  if (!joined_) return Problem{CopyState::kPending, "the member has not finished joining"};
  return std::nullopt;
}

Problem Lane::StatusOf(const Entry& entry, bool explain) const {
  const Copy* copy = ledger_.Find(entry.id);
  const bool wanted = ledger_.WishFor(entry) == Wish::kWanted;
  const Action action = copy ? ledger_.Next(*copy) : Decide({.wish = ledger_.WishFor(entry)});
  if (!wanted && action == Action::kNone) {
    Problem absent{.state = CopyState::kNotSelected};
    if (explain && entry.object) (void)Place(entry.GetBounds(), cluster_, &absent.reason);
    return absent;
  }
  if (cluster_.paused) return {CopyState::kPaused, "the member is paused"};
  if (std::optional<Problem> obstacle = Obstacle(entry)) {
    if (!wanted) obstacle->state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving;
    return *obstacle;
  }
  if (action == Action::kNone) return {.state = CopyState::kSynced};
  if (action == Action::kUse) return {CopyState::kSynced, "the member's own Namespace is used"};
  if (action == Action::kCreate && AwaitsNamespace(entry)) return {CopyState::kPending, "waiting for its Namespace"};
  if (copy && copy->problem) return *copy->problem;
  if (!wanted) return {.state = action == Action::kReportStray ? CopyState::kStray : CopyState::kRemoving};
  return {CopyState::kPending, action == Action::kWait ? "an object of this name is still being deleted" : ""};
}

bool Lane::IsCleanOf(const Entry& entry, const Grave& grave, base::Instant since) const {
  if (!HasRights(cluster_, entry.key) || !fleet_.kinds.contains(entry.key.resource)) return true;
  const Feed* feed = FeedOf(entry.key);
  if (!feed || feed->State() == FeedState::kStarting || feed->State() == FeedState::kFailing || feed->Since() > since) return false;
  const Copy* copy = ledger_.Find(entry.id);
  if (!copy) return true;
  if (copy->observed) return !copy->observed->mark || copy->observed->mark->source_uid != grave.tombstone.uid;
  return !copy->unsure && !queue_.IsTaken(entry.id);
}

bool Lane::IsRemoving(const Entry& entry) const {
  if (cluster_.paused || !joined_ || !link_ || !HasRights(cluster_, entry.key) || !fleet_.kinds.contains(entry.key.resource)) return false;
  if (link_->State() != LinkState::kUp) return link_->State() == LinkState::kConnecting;
  const Feed* feed = FeedOf(entry.key);
  if (!feed || feed->State() != FeedState::kLive) return feed && feed->State() == FeedState::kStarting;
  const Copy* copy = ledger_.Find(entry.id);
  return copy && ledger_.Next(*copy) != Action::kReportStray;
}

}  // namespace kubefed::sync
