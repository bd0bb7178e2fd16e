#include "sync/kinds/status_aggregation.h"

#include <gtest/gtest.h>

#include "federation/api/json/yaml.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::StringAt;

// The hub's status when this many members hold the same copy.
Json Combined(std::string_view resource, const Json& copy, int members) {
  FleetStatus fleet;
  for (int i = 0; i < members; ++i) {
    fleet.members.push_back({.cluster = "member-" + std::to_string(i),
                             .delivered = true,
                             .report = std::make_shared<const StatusReport>(AssessHealth(resource, copy))});
  }
  return AggregateStatus(resource, api::ParseYaml("metadata: {generation: 3}"), fleet,
                         "2027-01-01T00:00:00Z");
}

std::string_view ConditionField(const Json& status, std::string_view type, std::string_view field) {
  const Json* condition = FindCondition(status, type);
  return condition ? StringAt(*condition, {field}) : "";
}

TEST(Aggregate, AHugeStatusFromManyMembersStaysSmallAndKeepsItsConditions) {
  Json copy = api::ParseYaml("status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}");
  api::Ensure(copy, {"status", "inventory"}) = std::string(100'000, 'x');
  const Json status = Combined("stacks.example.com", copy, 70);
  EXPECT_EQ(ConditionField(status, "Ready", "status"), "True");
  EXPECT_EQ(api::IntAt(status, {"observedGeneration"}), 3);
  EXPECT_LT(api::Serialize(status).size(), 1000);
}

TEST(Aggregate, AJobWithAHugeStatusStillFails) {
  Json copy = api::ParseYaml(
      "status: {failed: 9, conditions: [{type: Failed, status: 'True', reason: FailedIndexes}]}");
  api::Ensure(copy, {"status", "failedIndexes"}) = std::string(100'000, '1');
  const Json status = Combined(kJobs, copy, 2);
  EXPECT_EQ(ConditionField(status, "Failed", "reason"), "FailedIndexes");
  EXPECT_EQ(api::IntAt(status, {"failed"}), 9);

  api::Ensure(api::Ensure(copy, {"status", "conditions"}).at(0), {"message"}) = std::string(100'000, 'x');
  EXPECT_EQ(ConditionField(Combined(kJobs, copy, 2), "Failed", "status"), "True");
}

}  // namespace
}  // namespace kubefed::sync
