#pragma once

#include <span>

#include "sync/kinds/kind_rules.h"
#include "sync/policy/schedule.h"

namespace kubefed::sync {

// What one revision of an object asks for.
struct Demand {
  int64_t total = 1;
  int64_t second_total = 1;
  // None: it is not divided.
  std::optional<selectors::Preferences> preferences;
  // Decides which cluster gets an odd replica.
  std::string key;
};
[[nodiscard]] Demand ReadDemand(const Divisible& kind, const api::Json& object,
                                std::optional<selectors::Preferences> preferences);

// Each cluster's share of the latest revision while all are well.
[[nodiscard]] selectors::Counts HomeShares(const Schedule& schedule, const Divisible& kind,
                                           const Demand& latest, std::span<const MemberReport> members);

// Brings the schedule's shares up to date. A cluster that still runs one of the `earlier` revisions gets its
// share of that one. Returns why the shares do not add up to what was asked, if they do not.
std::string UpdateShares(Schedule& schedule, const Divisible& kind, const Demand& latest,
                         std::span<const MemberReport> members,
                         const std::map<api::Revision, Demand>& earlier = {});

// The patch that gives a cluster its share: empty if it has none, and none if it is to have no copy.
[[nodiscard]] std::optional<std::string> SharePatch(const Schedule& schedule, const Divisible& kind,
                                                    std::string_view cluster);

}  // namespace kubefed::sync
