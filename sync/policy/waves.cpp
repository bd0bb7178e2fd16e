#include "sync/policy/waves.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "sync/policy/overrides.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

constexpr size_t kMostWaves = 20;

// Why the waves so far are not well. A failure is told before mere slowness.
std::string Ailment(const Schedule& schedule, const Rollout& rollout, std::span<const MemberReport> members) {
  std::string ailment;
  for (const MemberReport& member : members) {
    const int64_t wave = rollout.WaveOf(*member.cluster);
    if (wave > schedule.wave || member.cluster->paused || member.gets_no_copy) continue;
    const bool delivered = member.delivered == schedule.revision;
    const Health health = member.report ? member.report->health : Health::kHealthy;
    if (delivered && health == Health::kHealthy) continue;
    const bool halted = delivered ? health == Health::kFailed : member.stuck;
    const std::string& why = delivered ? member.report->reason : member.reason;
    ailment = fmt::format("wave {} {} {}{}{}", wave + 1, halted ? "has halted in" : "is under way in",
                          member.cluster->name, why.empty() ? "" : ": ", why);
    if (halted) break;
  }
  return ailment;
}

// Nothing has tried the revision in such a wave. Only dead members are passed over, or else `pause --all`
// would end every staging.
bool IsPaused(int64_t wave, const Rollout& rollout, std::span<const MemberReport> members) {
  bool alive = false;
  for (const MemberReport& member : members) {
    if (rollout.WaveOf(*member.cluster) != wave || member.gets_no_copy) continue;
    if (!member.cluster->paused) return false;
    alive = alive || member.reachable || member.listing;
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
  const api::Json json = api::ParseAnnotation(annotation);
  const api::JsonArray& waves = api::ArrayAt(json, {"waves"});
  const api::Json* soak = api::Find(json, {"soak"});
  if (waves.empty() || json.get_object().size() != (soak ? 2U : 1U))
    throw Refusal(R"(it must be {"waves": [SELECTOR, ...]}, with "soak" or without)");
  if (waves.size() > kMostWaves) throw Refusal(fmt::format("it has more than {} waves", kMostWaves));
  Rollout rollout;
  for (const api::Json& wave : waves) rollout.waves.push_back(api::ReadSelector(wave));
  if (soak && *soak != "0s") {
    const std::optional<base::Duration> duration = base::ParseDuration(api::StringAt(*soak, {}));
    if (!duration) throw Refusal(R"("soak" must be a duration, such as "5m")");
    rollout.soak = *duration;
  }
  return rollout;
}

void AdvanceWaves(Schedule& schedule, Soak& soak, const Rollout& rollout,
                  std::span<const MemberReport> members, base::Instant now) {
  selectors::Counts runs;
  for (const MemberReport& member : members) {
    if (const api::Revision before = CountOf(schedule.runs, member.cluster->name))
      runs[member.cluster->name] = before;
  }
  for (;; ++schedule.wave, soak = {}) {
    bool has_members = false;
    for (const MemberReport& member : members) {
      const int64_t wave = rollout.WaveOf(*member.cluster);
      if (wave <= schedule.wave) runs[member.cluster->name] = schedule.revision;
      has_members = has_members || (wave == schedule.wave && !member.cluster->paused && !member.gets_no_copy);
    }
    if (schedule.wave >= std::ssize(rollout.waves)) break;
    if (std::string ailment = Ailment(schedule, rollout, members); !ailment.empty()) {
      soak = {.blocked_reason = std::move(ailment)};
      break;
    }
    if (IsPaused(schedule.wave, rollout, members)) {
      soak = {.blocked_reason = fmt::format("every cluster of wave {} is paused", schedule.wave + 1)};
      break;
    }
    if (!soak.ends)
      soak = {.ends = now + rollout.soak,
              .blocked_reason = fmt::format("wave {} is soaking", schedule.wave + 1)};
    if (has_members && now < *soak.ends) break;
  }
  schedule.runs = std::move(runs);
}

}  // namespace kubefed::sync
