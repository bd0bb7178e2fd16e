#pragma once

#include "federation/api/cluster.h"
#include "federation/base/timestamp.h"

namespace kubefed::sync {

BOOST_DEFINE_ENUM_CLASS(Readiness, kConnecting, kClusterReady, kClusterNotReady, kClusterNotReachable,
                        kCredentialsUnusable, kWatchFailing, kSuperseded)

// What a syncer reports of its member.
struct MemberHealth {
  Readiness readiness = Readiness::kConnecting;
  std::string message;
  // None until a new member's copies have been counted.
  std::optional<bool> joined;
  size_t removals_on_join = 0;
  bool paused = false;
  // As in api::MemberSummary.
  bool connecting = false;
  // The epoch of the hub that has taken it over, or zero.
  int64_t superseded_by = 0;
  // For a leaving member whose copies are known: how many have yet to go, and how many will stay.
  std::optional<size_t> remaining;
  size_t kept = 0;
};

// The conditions that the Cluster should have. Those that others wrote stay; each type appears once, whatever
// the number and order of the old ones; and unchanged health gives an unchanged list.
[[nodiscard]] std::vector<api::ClusterCondition> UpdateConditions(
    const std::vector<api::ClusterCondition>& old, const MemberHealth& health, base::WallTime now);

}  // namespace kubefed::sync
