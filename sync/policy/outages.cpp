#include "sync/policy/outages.h"

#include <utility>

namespace kubefed::sync {

bool Outages::Update(const std::vector<Observation>& observations, base::Instant now) {
  int counted = 0;
  int down = 0;
  for (const Observation& observation : observations) {
    if (HasFailedOver(observation.cluster)) continue;
    ++counted;
    down += observation.up ? 0 : 1;
  }
  // The fault is then probably the hub's own.
  const bool most_are_down = 2 * down > counted;

  bool changed = false;
  decltype(periods_) spells;
  for (const Observation& observation : observations) {
    Period period = periods_.try_emplace(observation.cluster, Period{.since = now}).first->second;
    // Each flap starts the wait again, in either direction.
    if (std::exchange(period.up, observation.up) != observation.up || (most_are_down && !observation.up))
      period.since = now;
    const base::Duration wait =
        period.up ? std::min<base::Duration>(observation.grace, std::chrono::minutes(1)) : observation.grace;
    if (period.failed_over == period.up && now - period.since >= wait) {
      period.failed_over = !period.up;
      changed = true;
    }
    spells.emplace_hint(spells.end(), observation.cluster, period);
  }
  periods_ = std::move(spells);
  return changed;
}

bool Outages::HasFailedOver(std::string_view cluster) const {
  const auto found = periods_.find(cluster);
  return found != periods_.end() && found->second.failed_over;
}

}  // namespace kubefed::sync
