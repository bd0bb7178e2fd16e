#pragma once

#include <memory>
#include <string>

#include "federation/api/json/json.h"

namespace kubefed::sync {

enum class Health { kFailed, kProgressing, kHealthy };

// What a member says of one copy.
struct StatusReport {
  Health health = Health::kHealthy;
  std::string reason;  // Unless it is healthy.
  // Its controller has seen the copy's present spec.
  bool current = true;
  bool finished = false;  // Of a Job.
  // The replicas that the copy asks for, that exist, and that serve.
  int64_t desired = 0;
  int64_t running = 0;
  int64_t available = 0;
  std::string status;  // JSON.
};
using StatusReportPtr = std::shared_ptr<const StatusReport>;

// Whether syncers watch whole objects of this resource, for their status.
[[nodiscard]] bool HasStatus(std::string_view resource);

[[nodiscard]] bool IsCustom(std::string_view resource);

// For a resource that has a status.
[[nodiscard]] StatusReport AssessHealth(std::string_view resource, const api::Json& copy);

// Null if there is none of that type.
[[nodiscard]] const api::Json* FindCondition(const api::Json& status, std::string_view type);

}  // namespace kubefed::sync
