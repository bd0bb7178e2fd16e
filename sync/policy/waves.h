#pragma once

#include <span>

#include "federation/base/timestamp.h"
#include "selectors/selector.h"
#include "sync/policy/schedule.h"

namespace kubefed::sync {

struct Rollout {
  std::vector<selectors::Selector> waves;
  base::Duration soak{};

  // From zero. A cluster in no wave is in the one after the last.
  [[nodiscard]] int64_t WaveOf(const api::Cluster& cluster) const;
};

// Throws std::invalid_argument.
[[nodiscard]] Rollout ParseRollout(std::string_view annotation);

// Not stored: after a restart, a soak begins again.
struct Soak {
  std::optional<base::Instant> ends;
  // Why the next wave has not begun.
  std::string blocked_reason;
};

// Gives the schedule's revision to every cluster whose wave has come. With no waves, that is all of them.
void AdvanceWaves(Schedule& schedule, Soak& soak, const Rollout& rollout,
                  std::span<const MemberReport> members, base::Instant now);

}  // namespace kubefed::sync
