#include "sync/division.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sync/directives.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

using selectors::Counts;
using selectors::Divide;
using selectors::Preferences;

constexpr auto kDivisible = std::to_array<Divisible>({
    {"deployments.apps", "federation.kubernetes.io/deployment-preferences", "replicas", "", true},
    {"replicasets.apps", "federation.kubernetes.io/replica-set-preferences", "replicas", "", true},
    {kStatefulSets, "federation.kubernetes.io/stateful-set-preferences", "replicas"},
    {kJobs, "federation.kubernetes.io/job-preferences", "completions", "parallelism"},
    {kAutoscalers, "federation.kubernetes.io/hpa-preferences", "maxReplicas", "minReplicas"},
});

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
               std::span<const Standing> standings, std::string_view key) {
  Counts able = home;
  for (const Standing& standing : standings) {
    if (standing.failed_over || IsDraining(*standing.cluster)) able.erase(standing.cluster->name);
  }
  if (able.size() == home.size()) return home;
  // The others only gain.
  preferences.rebalance = false;
  return Divide(total, preferences, able, key);
}

// Up before down: a cluster keeps serving replicas beyond its target for as long as others lack theirs.
Counts Transition(const History& history, const Counts& targets, int64_t total,
                  std::span<const Standing> standings) {
  int64_t lacking = total;
  for (const Standing& standing : standings) {
    // A write that is still on its way may be about to stop what the report counts.
    if (!standing.report || standing.delivered == 0) continue;
    const std::string& name = standing.cluster->name;
    const int64_t ordered = std::min(CountOf(targets, name), CountOf(history.shares, name));
    // Where an autoscaler has set the count, healthy is enough.
    lacking -=
        standing.report->vigour == Vigour::kHealthy ? ordered : std::min(ordered, standing.report->available);
  }
  Counts shares;
  for (const Standing& standing : standings) {
    const std::string& name = standing.cluster->name;
    const int64_t target = CountOf(targets, name);
    const int64_t before = CountOf(history.shares, name);
    if (standing.failed_over && !IsDraining(*standing.cluster)) {
      // Its Pods may well be running, and need not be stopped and started when it returns.
      shares[name] = std::max(CountOf(history.home, name), std::min(before, total));
      continue;
    }
    const int64_t serving = standing.report ? std::min(before, standing.report->available) : before;
    // Its own replicas that are still starting stay too, or a drain would stop them just as they come up.
    const int64_t worth_keeping = std::max(serving, std::min(before, CountOf(history.home, name)));
    const int64_t held = std::clamp<int64_t>(worth_keeping - target, 0, lacking);
    // Only what is known to serve stands in for what is lacking.
    if (standing.report && standing.delivered != 0) lacking -= std::clamp<int64_t>(serving - target, 0, held);
    shares[name] = target + held;
  }
  return shares;
}

}  // namespace

const Divisible* FindDivisible(std::string_view resource) {
  const auto* found = std::ranges::find(kDivisible, resource, &Divisible::resource);
  return found == kDivisible.end() ? nullptr : found;
}

bool IsPreferencesAnnotation(std::string_view key) {
  return std::ranges::count(kDivisible, key, &Divisible::annotation) > 0;
}

std::string UpdateShares(History& history, const Divisible& kind, const api::Json& object,
                         const Preferences& preferences, std::span<const Standing> standings) {
  const std::string key = fmt::format("{}/{}", api::StringAt(object, {"metadata", "namespace"}),
                                      api::StringAt(object, {"metadata", "name"}));
  const int64_t total =
      std::clamp<int64_t>(api::IntAt(object, {"spec", kind.field}).value_or(1), 0, selectors::kMostReplicas);
  Counts current;
  for (const Standing& standing : standings) {
    // When preferences are first given, what runs counts as placed.
    current[standing.cluster->name] = history.home.empty() && standing.report
                                          ? standing.report->desired
                                          : CountOf(history.home, standing.cluster->name);
  }
  Counts targets;
  if (kind.resource == kJobs) {
    // A Job's parts cannot be resized, and to move one would repeat work. So they are fixed once all fit.
    if (history.home.empty()) targets = Divide(total, preferences, current, key);
    if (history.home.empty() && Sum(targets) == total) history.home = targets;
    targets = history.home.empty() ? targets : history.home;
    history.shares = history.home;
  } else {
    history.home = Divide(total, preferences, current, key);
    targets = kind.moves ? Targets(history.home, total, preferences, standings, key) : history.home;
    history.shares = kind.moves ? Transition(history, targets, total, standings) : targets;
  }
  if (!kind.second_field.empty())
    history.second_shares =
        SecondShares(history.shares, api::IntAt(object, {"spec", kind.second_field}).value_or(1), key);

  if (Sum(targets) < total && !standings.empty())
    return fmt::format("the preferences leave room for {} of {}", Sum(targets), total);
  const auto holds_surplus = [&](const Standing& standing) {
    return !standing.cluster->paused && !standing.failed_over &&
           CountOf(history.shares, standing.cluster->name) > CountOf(targets, standing.cluster->name);
  };
  const bool paused_lacks =
      std::ranges::any_of(standings, [](const Standing& standing) { return standing.cluster->paused; });
  return !paused_lacks && std::ranges::any_of(standings, holds_surplus)
             ? "replicas are moving between clusters"
             : "";
}

std::optional<std::string> SharePatch(const History& history, const Divisible& kind,
                                      std::string_view cluster) {
  const int64_t share = CountOf(history.shares, cluster);
  if (kind.second_field.empty()) return fmt::format(R"({{"spec":{{"{}":{}}}}})", kind.field, share);
  if (share == 0) return std::nullopt;
  return fmt::format(R"({{"spec":{{"{}":{},"{}":{}}}}})", kind.field, share, kind.second_field,
                     CountOf(history.second_shares, cluster));
}

}  // namespace kubefed::sync
