#include "sync/waves.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/status.h"
#include "sync/overrides.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

constexpr size_t kMostWaves = 20;

// Why the waves so far are not well. A failure is told before mere slowness.
std::string Ailment(const History& history, const Rollout& rollout, std::span<const Standing> standings) {
  std::string ailment;
  for (const Standing& standing : standings) {
    const int64_t wave = rollout.WaveOf(*standing.cluster);
    if (wave > history.wave || standing.cluster->paused || standing.gets_no_copy) continue;
    const bool delivered = standing.delivered == history.revision;
    const Vigour vigour = standing.report ? standing.report->vigour : Vigour::kHealthy;
    if (delivered && vigour == Vigour::kHealthy) continue;
    const bool halted = delivered ? vigour == Vigour::kFailed : standing.stuck;
    const std::string& why = delivered ? standing.report->reason : standing.trouble;
    ailment = fmt::format("wave {} {} {}{}{}", wave + 1, halted ? "has halted in" : "is under way in",
                          standing.cluster->name, why.empty() ? "" : ": ", why);
    if (halted) break;
  }
  return ailment;
}

// Nothing has tried the revision in such a wave. Only dead members are passed over, or else `pause --all`
// would end every staging.
bool IsPaused(int64_t wave, const Rollout& rollout, std::span<const Standing> standings) {
  bool alive = false;
  for (const Standing& standing : standings) {
    if (rollout.WaveOf(*standing.cluster) != wave || standing.gets_no_copy) continue;
    if (!standing.cluster->paused) return false;
    alive = alive || standing.reachable || standing.listing;
  }
  return alive;
}

}  // namespace

int64_t Rollout::WaveOf(const api::Cluster& cluster) const {
  return std::ranges::find_if(waves,
                              [&](const selectors::Selector& wave) { return wave.Matches(cluster.labels); }) -
         waves.begin();
}

Rollout ParseRollout(std::string_view annotation) {
  const api::Json json = ParseAnnotation(annotation);
  const api::JsonArray& waves = api::ArrayAt(json, {"waves"});
  const api::Json* soak = api::Find(json, {"soak"});
  if (waves.empty() || json.get_object().size() != (soak ? 2U : 1U))
    throw Refusal(R"(it must be {"waves": [SELECTOR, ...]}, with "soak" or without)");
  if (waves.size() > kMostWaves) throw Refusal(fmt::format("it has more than {} waves", kMostWaves));
  Rollout rollout;
  for (const api::Json& wave : waves) rollout.waves.push_back(ReadSelector(wave));
  if (soak && *soak != "0s") {
    const std::optional<base::Duration> duration = base::ParseDuration(api::StringAt(*soak, {}));
    if (!duration) throw Refusal(R"("soak" must be a duration, such as "5m")");
    rollout.soak = *duration;
  }
  return rollout;
}

void AdvanceWaves(History& history, Soak& soak, const Rollout& rollout, std::span<const Standing> standings,
                  base::Instant now) {
  selectors::Counts runs;
  for (const Standing& standing : standings) {
    if (const api::Revision before = CountOf(history.runs, standing.cluster->name))
      runs[standing.cluster->name] = before;
  }
  for (;; ++history.wave, soak = {}) {
    bool has_members = false;
    for (const Standing& standing : standings) {
      const int64_t wave = rollout.WaveOf(*standing.cluster);
      if (wave <= history.wave) runs[standing.cluster->name] = history.revision;
      has_members =
          has_members || (wave == history.wave && !standing.cluster->paused && !standing.gets_no_copy);
    }
    if (history.wave >= std::ssize(rollout.waves)) break;
    if (std::string ailment = Ailment(history, rollout, standings); !ailment.empty()) {
      soak = {.holdup = std::move(ailment)};
      break;
    }
    if (IsPaused(history.wave, rollout, standings)) {
      soak = {.holdup = fmt::format("every cluster of wave {} is paused", history.wave + 1)};
      break;
    }
    if (!soak.ends)
      soak = {.ends = now + rollout.soak, .holdup = fmt::format("wave {} is soaking", history.wave + 1)};
    if (has_members && now < *soak.ends) break;
  }
  history.runs = std::move(runs);
}

}  // namespace kubefed::sync
