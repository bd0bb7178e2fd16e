#include "sync/policy/division.h"

#include <gtest/gtest.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using selectors::Counts;

class Division : public testing::Test {
 protected:
  static MemberReport Running(const api::Cluster& cluster, int64_t desired, int64_t available) {
    const StatusReport report{.health = available == desired ? Health::kHealthy : Health::kProgressing,
                              .desired = desired,
                              .available = available};
    return {.cluster = &cluster, .delivered = 1, .report = std::make_shared<const StatusReport>(report)};
  }
  std::string Update(std::string_view resource, const char* spec, const std::vector<MemberReport>& members,
                     const char* preferences = R"({"clusters":{"*":{"weight":1}}})") {
    const Divisible& kind = *FindDivisible(resource);
    return UpdateShares(schedule, kind,
                        ReadDemand(kind, api::ParseYaml(spec), selectors::ParsePreferences(preferences)),
                        members);
  }

  api::Cluster a{.name = "a"};
  api::Cluster b{.name = "b"};
  Schedule schedule{.home = {{"a", 3}, {"b", 3}}, .shares = {{"a", 3}, {"b", 3}}};
};

TEST_F(Division, ADrainedClusterGivesUpOneReplicaForEachThatServesElsewhere) {
  a.annotations[std::string(api::kDraining)] = "true";
  Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 3, 0), Running(b, 3, 3)});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 3}, {"b", 6}})) << "also those that are still starting";
  Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 3, 3), Running(b, 6, 5)});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 1}, {"b", 6}}));
  EXPECT_EQ(Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 1, 1), Running(b, 6, 6)}), "");
  EXPECT_EQ(schedule.shares, (Counts{{"a", 0}, {"b", 6}}));
}

TEST_F(Division, AnUnhealthyWorkloadCanBeScaledDown) {
  Update("deployments.apps", "spec: {replicas: 2}", {Running(a, 3, 0), Running(b, 3, 0)});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 1}, {"b", 1}}));
}

TEST_F(Division, StatefulSetsAndJobsStayWhereTheyAre) {
  const MemberReport lost{.cluster = &a, .failed_over = true};
  Update("statefulsets.apps", "spec: {replicas: 6}", {lost, Running(b, 3, 3)});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 3}, {"b", 3}}));
  Update(kJobs, "spec: {completions: 6, parallelism: 1}", {Running(b, 0, 0)});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 3}, {"b", 3}}));
  EXPECT_EQ(schedule.second_shares, (Counts{{"a", 1}, {"b", 1}})) << "or a part would never run";
}

TEST_F(Division, SaysWhenTheLimitsLeaveNoRoom) {
  EXPECT_EQ(Update("deployments.apps", "spec: {replicas: 9}", {Running(a, 3, 3), Running(b, 3, 3)},
                   R"({"clusters":{"*":{"weight":1,"maxReplicas":4}}})"),
            "the preferences leave room for 8 of 9");
}

TEST_F(Division, AClusterThatWaitsKeepsItsShareOfTheRevisionThatItRunsAndStillTakesOver) {
  const Divisible& kind = *FindDivisible("deployments.apps");
  const auto equally = selectors::ParsePreferences(R"({"clusters":{"*":{"weight":1}}})");
  const Demand off{.total = 0, .preferences = equally};
  schedule.runs = {{"a", 2}, {"b", 1}};
  schedule.earlier_homes["1"] = schedule.home;
  UpdateShares(schedule, kind, off, std::array{Running(a, 3, 3), Running(b, 3, 3)},
               {{1, {.total = 6, .preferences = equally}}});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 0}, {"b", 3}}));
  const MemberReport lost{.cluster = &a, .failed_over = true};
  UpdateShares(schedule, kind, off, std::array{lost, Running(b, 3, 3)},
               {{1, {.total = 6, .preferences = equally}}});
  EXPECT_EQ(schedule.shares, (Counts{{"a", 0}, {"b", 6}}));
  UpdateShares(schedule, kind, off, std::array{Running(a, 0, 0), Running(b, 6, 6)}, {{1, {.total = 6}}});
  EXPECT_EQ(SharePatch(schedule, kind, "b"), "") << "its revision is not divided";
}

}  // namespace
}  // namespace kubefed::sync
