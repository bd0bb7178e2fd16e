#pragma once

#include "sync/kinds/health.h"

namespace kubefed::sync {

// One copy whose health is being assessed, and the checks that the rules of kinds share. Each writes to
// `report`.
struct HealthCheck {
  const api::Json& copy;
  const api::Json& status;
  StatusReport& report;

  [[nodiscard]] int64_t Count(std::string_view field) const;
  [[nodiscard]] const api::Json* ConditionIs(std::string_view type, std::string_view value) const;

  // Does nothing if an earlier check has found it unhealthy.
  void Set(Health health, std::string reason) const;
  void SetFromCondition(const api::Json* condition, Health health) const;
  void Require(int64_t count, int64_t wanted, std::string_view what) const;
  void RequireCurrent() const;
  void CountReplicas() const;
  void RequireExactReplicas() const;
  [[nodiscard]] bool UpdatesOnDelete() const;
};

// For a kind whose status is shown, but never waited for.
inline void AlwaysHealthy(const HealthCheck& /*check*/) {}

}  // namespace kubefed::sync
