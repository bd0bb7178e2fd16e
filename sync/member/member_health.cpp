#include "sync/member/member_health.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/schema/names.h"

namespace kubefed::sync {
namespace {

using api::ClusterCondition;
using Conditions = std::vector<ClusterCondition>;

ClusterCondition Condition(std::string_view type, bool status, std::string_view reason,
                           std::string message = "") {
  return {.type = std::string(type),
          .status = status ? "True" : "False",
          .reason = std::string(reason),
          .message = std::move(message)};
}

Conditions Describe(const MemberHealth& health) {
  Conditions conditions;
  if (health.readiness != Readiness::kConnecting) {
    const bool offline = health.readiness == Readiness::kClusterNotReachable;
    conditions.push_back(Condition(api::kReadyCondition, health.readiness == Readiness::kClusterReady,
                                   api::EnumName(health.readiness), health.message));
    if (offline)
      conditions.push_back(Condition(api::kOfflineCondition, true, api::EnumName(health.readiness)));
  }
  if (health.joined == true) conditions.push_back(Condition(api::kJoinedCondition, true, "Joined"));
  if (health.joined == false) {
    conditions.push_back(Condition(
        api::kJoinedCondition, false, "TooManyRemovals",
        fmt::format("joining would remove {0} copies that the cluster still holds, and whose objects "
                    "were deleted or no longer select it; to confirm, "
                    "join with --confirm-removals {0}, or set {1}={0} on the Cluster",
                    health.removals_on_join, api::kConfirmRemovals)));
  }
  if (health.paused) conditions.push_back(Condition(api::kPausedCondition, true, "Paused"));
  if (health.remaining == 0) {
    conditions.push_back(Condition(
        api::kEmptiedCondition, true, "Emptied",
        health.kept == 0
            ? ""
            : fmt::format("{} copies stay: they hold data, or the hub has no record of them", health.kept)));
  } else if (health.remaining) {
    conditions.push_back(Condition(api::kEmptiedCondition, false, "Removing",
                                   fmt::format("{} copies left", *health.remaining)));
  }
  return conditions;
}

// Whether an old condition of this type stands until the syncer says otherwise.
bool Persists(std::string_view type, const MemberHealth& health) {
  if (type == api::kReadyCondition || type == api::kOfflineCondition)
    return health.readiness == Readiness::kConnecting;
  return type != api::kPausedCondition && type != api::kEmptiedCondition;
}

}  // namespace

Conditions UpdateConditions(const Conditions& old, const MemberHealth& health, base::WallTime now) {
  Conditions conditions = Describe(health);
  for (ClusterCondition& condition : conditions) {
    const auto before = std::ranges::find(old, condition.type, &ClusterCondition::type);
    const bool same_status = before != old.end() && before->status == condition.status;
    const bool same_words =
        same_status && before->reason == condition.reason && before->message == condition.message;
    condition.last_transition_time = same_status ? before->last_transition_time : base::FormatTime(now);
    condition.last_probe_time = same_words ? before->last_probe_time : base::FormatTime(now);
  }
  for (const ClusterCondition& condition : old) {
    if (Persists(condition.type, health) &&
        std::ranges::count(conditions, condition.type, &ClusterCondition::type) == 0)
      conditions.push_back(condition);
  }
  const auto assignment = [](const ClusterCondition& condition) {
    return std::pair(condition.type != api::kReadyCondition, std::string_view(condition.type));
  };
  std::ranges::sort(conditions, {}, assignment);
  return conditions;
}

}  // namespace kubefed::sync
