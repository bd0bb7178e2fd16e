#include "sync/policy/division.h"

#include <algorithm>

#include <fmt/core.h>

#include "sync/kinds/kind_rules.h"
#include "sync/policy/policy.h"

namespace kubefed::sync {
namespace {

using selectors::Counts;
using selectors::Divide;
using selectors::Preferences;

int64_t Sum(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [cluster, count] : counts) sum += count;
  return sum;
}

// In proportion to the first shares, within them, and at least one wherever there is a first share.
Counts SecondShares(const Counts& first, int64_t total, std::string_view key) {
  Preferences preferences{.rebalance = true};
  int64_t holders = 0;
  for (const auto& [cluster, count] : first) {
    preferences.clusters[cluster] = {.min = std::min<int64_t>(count, 1), .max = count, .weight = count};
    holders += count > 0 ? 1 : 0;
  }
  return Divide(total == 0 ? 0 : std::max(total, holders), preferences, first, key);
}

// What each cluster should end up with, given those that are away or being drained.
Counts Targets(const Counts& home, int64_t total, Preferences preferences,
               std::span<const MemberReport> members, std::string_view key) {
  Counts able = home;
  for (const MemberReport& member : members) {
    if (member.failed_over || IsDraining(*member.cluster)) able.erase(member.cluster->name);
  }
  if (able.size() == home.size()) return home;
  // The others only gain.
  preferences.rebalance = false;
  Counts targets = Divide(total, preferences, able, key);
  // A cluster with no entry would count as undivided, and run the full count.
  for (const auto& [cluster, share] : home) targets.try_emplace(cluster, 0);
  return targets;
}

// Up before down: a cluster keeps serving replicas beyond its target for as long as others lack theirs.
Counts Transition(const Schedule& schedule, const Counts& home, const Counts& targets, int64_t total,
                  std::span<const MemberReport> members) {
  int64_t lacking = total;
  for (const MemberReport& member : members) {
    // A write that is still on its way may be about to stop what the report counts.
    if (!member.report || member.delivered == 0) continue;
    const std::string& name = member.cluster->name;
    const int64_t ordered = std::min(CountOf(targets, name), CountOf(schedule.shares, name));
    // Where an autoscaler has set the count, healthy is enough.
    lacking -=
        member.report->health == Health::kHealthy ? ordered : std::min(ordered, member.report->available);
  }
  Counts shares;
  for (const MemberReport& member : members) {
    const std::string& name = member.cluster->name;
    if (!targets.contains(name)) continue;
    const int64_t target = CountOf(targets, name);
    const int64_t before = CountOf(schedule.shares, name);
    if (member.failed_over && !IsDraining(*member.cluster)) {
      // Its Pods may well be running, and need not be stopped and started when it returns.
      shares[name] = std::max(CountOf(home, name), std::min(before, total));
      continue;
    }
    const int64_t serving = member.report ? std::min(before, member.report->available) : before;
    // Its own replicas that are still starting stay too, or a drain would stop them just as they come up.
    const int64_t worth_keeping = std::max(serving, std::min(before, CountOf(home, name)));
    const int64_t held = std::clamp<int64_t>(worth_keeping - target, 0, lacking);
    // Only what is known to serve stands in for what is lacking.
    if (member.report && member.delivered != 0) lacking -= std::clamp<int64_t>(serving - target, 0, held);
    shares[name] = target + held;
  }
  return shares;
}

// Every cluster's part of one revision, or of the mix that a staged rollout has reached.
struct Parts {
  Counts home;
  Counts targets;
  Counts second;

  // Gives the cluster its part of another revision, which may be none.
  void Take(const std::string& cluster, const Parts& other) {
    for (const auto field : {&Parts::home, &Parts::targets, &Parts::second}) {
      (this->*field).erase(cluster);
      if ((other.*field).contains(cluster)) (this->*field)[cluster] = (other.*field).at(cluster);
    }
  }
};

Parts PartsOf(const Divisible& kind, const Demand& demand, Counts home,
              std::span<const MemberReport> members) {
  if (!demand.preferences) return {};
  Parts parts{.home = std::move(home)};
  parts.targets =
      kind.moves ? Targets(parts.home, demand.total, *demand.preferences, members, demand.key) : parts.home;
  if (!kind.second_field.empty()) parts.second = SecondShares(parts.home, demand.second_total, demand.key);
  return parts;
}

// Among the clusters that it was divided among. One that a later edit brings must not change the others'
// shares.
Counts EarlierHome(const Counts& home, const Demand& demand, std::span<const MemberReport> members) {
  Counts current;
  for (const MemberReport& member : members) {
    if (const auto found = home.find(member.cluster->name); found != home.end()) current.insert(*found);
  }
  return Divide(demand.total, *demand.preferences, current, demand.key);
}

}  // namespace

Demand ReadDemand(const Divisible& kind, const api::Json& object, std::optional<Preferences> preferences) {
  return {.total = std::clamp<int64_t>(api::IntAt(object, {"spec", kind.field}).value_or(1), 0,
                                       selectors::kMostReplicas),
          .second_total = api::IntAt(object, {"spec", kind.second_field}).value_or(1),
          .preferences = std::move(preferences),
          .key = fmt::format("{}/{}", api::StringAt(object, {"metadata", "namespace"}),
                             api::StringAt(object, {"metadata", "name"}))};
}

Counts HomeShares(const Schedule& schedule, const Divisible& kind, const Demand& latest,
                  std::span<const MemberReport> members) {
  if (!latest.preferences) return {};
  // A Job's parts cannot be resized, and to move one would repeat work.
  if (kind.resource == kJobs && !schedule.home.empty()) return schedule.home;
  Counts current;
  for (const MemberReport& member : members) {
    // When preferences are first given, what runs counts as placed.
    current[member.cluster->name] = schedule.home.empty() && member.report
                                        ? member.report->desired
                                        : CountOf(schedule.home, member.cluster->name);
  }
  return Divide(latest.total, *latest.preferences, current, latest.key);
}

std::string UpdateShares(Schedule& schedule, const Divisible& kind, const Demand& latest,
                         std::span<const MemberReport> members,
                         const std::map<api::Revision, Demand>& earlier) {
  Parts parts = PartsOf(kind, latest, HomeShares(schedule, kind, latest, members), members);
  const int64_t room = Sum(parts.targets);
  // A Job's parts are fixed only once they all fit.
  if (kind.resource == kJobs && room < latest.total) parts = {};
  const auto earlier_homes = std::exchange(schedule.earlier_homes, {});
  const Counts last_home = std::exchange(schedule.home, parts.home);

  // Replicas stop only while at least this many serve.
  int64_t needed = latest.preferences ? latest.total : 0;
  for (const auto& [revision, demand] : earlier) {
    Parts older;
    if (demand.preferences) {
      const auto known = earlier_homes.find(std::to_string(revision));
      older = PartsOf(kind, demand,
                      EarlierHome(known == earlier_homes.end() ? last_home : known->second, demand, members),
                      members);
      schedule.earlier_homes[std::to_string(revision)] = older.home;
    }
    needed = std::min(needed, demand.preferences ? demand.total : 0);
    for (const auto& [cluster, runs] : schedule.runs) {
      if (runs == revision) parts.Take(cluster, older);
    }
  }
  const Counts& targets = parts.targets;
  schedule.shares = kind.moves
                        ? Transition(schedule, parts.home, targets, std::max(needed, Sum(targets)), members)
                        : targets;
  schedule.second_shares = parts.second;

  if (latest.preferences && room < latest.total && !members.empty())
    return fmt::format("the preferences leave room for {} of {}", room, latest.total);
  const auto holds_surplus = [&](const MemberReport& member) {
    return !member.cluster->paused && !member.failed_over &&
           CountOf(schedule.shares, member.cluster->name) > CountOf(targets, member.cluster->name);
  };
  const bool paused_lacks =
      std::ranges::any_of(members, [](const MemberReport& member) { return member.cluster->paused; });
  return !paused_lacks && std::ranges::any_of(members, holds_surplus) ? "replicas are moving between clusters"
                                                                      : "";
}

std::optional<std::string> SharePatch(const Schedule& schedule, const Divisible& kind,
                                      std::string_view cluster) {
  // A cluster that came after a Job was divided gets no part of it.
  if (kind.resource != kJobs && !schedule.shares.contains(cluster)) return "";
  const int64_t share = CountOf(schedule.shares, cluster);
  if (kind.second_field.empty()) return fmt::format(R"({{"spec":{{"{}":{}}}}})", kind.field, share);
  if (share == 0) return std::nullopt;
  return fmt::format(R"({{"spec":{{"{}":{},"{}":{}}}}})", kind.field, share, kind.second_field,
                     CountOf(schedule.second_shares, cluster));
}

}  // namespace kubefed::sync
