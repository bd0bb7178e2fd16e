#pragma once

#include <variant>

#include "sync/member/member_queue.h"
#include "sync/member/member_watches.h"

namespace kubefed::sync {

// Nothing is written to a new member until it is known how many copies joining would remove from it.
struct CountingRemovals {};
struct AwaitingConfirmation {
  size_t removals = 0;
};
struct Joined {
  size_t removals = 0;
};
using JoinState = std::variant<CountingRemovals, AwaitingConfirmation, Joined>;

// All that a syncer knows of its member. Only the parts of that syncer see it.
struct MemberState {
  MemberState(Fleet& shared, api::Cluster initial, MemberWatches::Listener& listener)
      : fleet(shared),
        cluster(std::move(initial)),
        cache(fleet.federation, fleet.desired_state, fleet.renderer, cluster),
        watches(fleet, cluster, cache, listener) {}

  [[nodiscard]] bool HasJoined() const { return std::holds_alternative<Joined>(join); }
  [[nodiscard]] bool MayWrite() const {
    const Fence* fence = watches.GetFence();
    const bool is_ours = fence && !watches.IsSuperseded() && fence->GetState() == Fence::State::kOpen;
    return is_ours && HasJoined() && !cluster.paused;
  }
  [[nodiscard]] bool Wants(const DesiredObject& desired) const {
    return IntentFor(desired, cluster) == Intent::kWanted;
  }
  void ReportHealth() const { fleet.on_health(cluster.name); }

  Fleet& fleet;
  api::Cluster cluster;
  JoinState join = cluster.Is(api::kJoinedCondition) ? JoinState(Joined()) : CountingRemovals();
  MemberCache cache;
  MemberQueue queue;
  MemberWatches watches;
};

}  // namespace kubefed::sync
