#include "sync/kinds/health_check.h"

#include <fmt/core.h>

namespace kubefed::sync {
namespace {

using api::Json;
using api::StringAt;

}  // namespace

int64_t HealthCheck::Count(std::string_view field) const { return api::IntAt(status, {field}).value_or(0); }

const Json* HealthCheck::ConditionIs(std::string_view type, std::string_view value) const {
  const Json* condition = FindCondition(status, type);
  return condition && StringAt(*condition, {"status"}) == value ? condition : nullptr;
}

void HealthCheck::Set(Health health, std::string reason) const {
  if (report.health != Health::kHealthy) return;
  report.health = health;
  report.reason = std::move(reason);
}

void HealthCheck::SetFromCondition(const Json* condition, Health health) const {
  if (!condition) return;
  const std::string_view message = StringAt(*condition, {"message"});
  Set(health, fmt::format("{} is {}: {}", StringAt(*condition, {"type"}), StringAt(*condition, {"status"}),
                          message.empty() ? StringAt(*condition, {"reason"}) : message));
}

void HealthCheck::Require(int64_t count, int64_t wanted, std::string_view what) const {
  if (count < wanted) Set(Health::kProgressing, fmt::format("{} of {} {}", count, wanted, what));
}

void HealthCheck::RequireCurrent() const {
  report.current = Count("observedGeneration") >= api::IntAt(copy, {"metadata", "generation"}).value_or(0);
  if (!report.current) Set(Health::kProgressing, "its controller has not seen this revision yet");
}

void HealthCheck::CountReplicas() const {
  report.desired = api::IntAt(copy, {"spec", "replicas"}).value_or(1);
  report.running = Count("replicas");
  report.available = Count("availableReplicas");
  RequireCurrent();
}

void HealthCheck::RequireExactReplicas() const {
  Require(report.available, report.desired, "replicas are available");
  // Old Pods must not supply the count.
  if (report.running > report.desired)
    Set(Health::kProgressing,
        fmt::format("{} old replicas have yet to stop", report.running - report.desired));
}

bool HealthCheck::UpdatesOnDelete() const {
  return StringAt(copy, {"spec", "updateStrategy", "type"}) == "OnDelete";
}

}  // namespace kubefed::sync
