#pragma once

#include "sync/member/member_state.h"
#include "sync/policy/schedule.h"

namespace kubefed::sync {

// Works out what a syncer reports. member_syncer.h describes those that it has too.

// What keeps the syncer from working on the object's whole kind, if anything.
[[nodiscard]] std::optional<SyncStatus> ObstacleFor(const MemberState& member, const DesiredObject& desired);

[[nodiscard]] MemberHealth HealthOf(const MemberState& member);
[[nodiscard]] SyncStatus StatusOf(const MemberState& member, const DesiredObject& desired, bool explain);
[[nodiscard]] MemberReport ReportFor(const MemberState& member, const DesiredObject& desired);
[[nodiscard]] bool IsCleanOf(const MemberState& member, const DesiredObject& desired,
                             const TrackedTombstone& tracked, base::Instant since);
[[nodiscard]] bool IsRemoving(const MemberState& member, const DesiredObject& desired);

}  // namespace kubefed::sync
