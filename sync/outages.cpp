#include "sync/outages.h"

#include <utility>

namespace kubefed::sync {

bool Outages::Update(const std::vector<Sighting>& sightings, base::Instant now) {
  int counted = 0;
  int down = 0;
  for (const Sighting& sighting : sightings) {
    if (HasFailedOver(sighting.cluster)) continue;
    ++counted;
    down += sighting.up ? 0 : 1;
  }
  // The fault is then probably the hub's own.
  const bool most_are_down = 2 * down > counted;

  bool changed = false;
  decltype(spells_) spells;
  for (const Sighting& sighting : sightings) {
    Spell spell = spells_.try_emplace(sighting.cluster, Spell{.since = now}).first->second;
    // Each flap starts the wait again, in either direction.
    if (std::exchange(spell.up, sighting.up) != sighting.up || (most_are_down && !sighting.up))
      spell.since = now;
    const base::Duration wait =
        spell.up ? std::min<base::Duration>(sighting.grace, std::chrono::minutes(1)) : sighting.grace;
    if (spell.failed_over == spell.up && now - spell.since >= wait) {
      spell.failed_over = !spell.up;
      changed = true;
    }
    spells.emplace_hint(spells.end(), sighting.cluster, spell);
  }
  spells_ = std::move(spells);
  return changed;
}

bool Outages::HasFailedOver(std::string_view cluster) const {
  const auto found = spells_.find(cluster);
  return found != spells_.end() && found->second.failed_over;
}

}  // namespace kubefed::sync
