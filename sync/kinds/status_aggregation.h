#pragma once

#include <vector>

#include "sync/kinds/health.h"

namespace kubefed::sync {

// One selected cluster that is not paused.
struct ClusterStatus {
  std::string cluster;
  // It has the current revision, and can be reached.
  bool delivered = false;
  std::string reason;      // Unless it is delivered.
  StatusReportPtr report;  // Null if it is silent, or has no copy.
  // Its share, if the workload is divided.
  std::optional<int64_t> share;
};

struct FleetStatus {
  std::vector<ClusterStatus> members;
  bool divided = false;
  // Set when the rollout is incomplete although every cluster reports healthy.
  std::string blocked_reason;
};

// The status for the hub's object, or null to leave it as it is. The same reports give the same status. Tools
// that wait on it see success exactly when there is a cluster, and each has this revision and is healthy.
[[nodiscard]] api::Json AggregateStatus(std::string_view resource, const api::Json& object,
                                        const FleetStatus& fleet, const std::string& now);

using Fields = std::initializer_list<std::string_view>;

// The clusters' statuses of one object, and the sums and conditions that the rules of kinds build the hub's
// status from.
class StatusAggregation {
 public:
  StatusAggregation(const api::Json& hub_object, const FleetStatus& all, const std::string& now);

  [[nodiscard]] bool Done() const { return blocked_reason.empty(); }
  [[nodiscard]] const api::Json& Least() const;

  [[nodiscard]] api::Json Sums(Fields fields) const;

  // Times in RFC 3339 sort as text.
  void SetLatest(api::Json& status, std::string_view field, bool earliest = false) const;

  // Tools wait while this is behind, so it also holds them back where the counts alone would pass.
  void SetObservedGeneration(api::Json& status, bool looks_done) const;

  [[nodiscard]] api::Json Condition(std::string_view type, bool holds, std::string_view reason) const;

  const api::Json& object;
  const FleetStatus& fleet;
  std::vector<api::Json> statuses;
  size_t least = 0;
  bool observed = true;
  bool failed = false;
  std::string blocked_reason;

 private:
  std::string_view now_;
};

// Zero if it is absent.
[[nodiscard]] int64_t CountAt(const api::Json& status, std::string_view field);
// The items of a list in all the statuses, in order and without repeats.
[[nodiscard]] api::JsonArray UnionAt(const StatusAggregation& all, api::JsonPath path);
// For a claim or a Pod: the status of the least advanced cluster, or Pending if that has not reported.
[[nodiscard]] api::Json AggregateByPhase(const StatusAggregation& all);

}  // namespace kubefed::sync
