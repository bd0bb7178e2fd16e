#include "sync/division.h"

#include <gtest/gtest.h>

#include "federation/api/names.h"
#include "federation/api/yaml.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

using selectors::Counts;

class Division : public testing::Test {
 protected:
  static Standing Running(const api::Cluster& cluster, int64_t desired, int64_t available) {
    const Report report{.vigour = available == desired ? Vigour::kHealthy : Vigour::kProgressing,
                        .desired = desired,
                        .available = available};
    return {.cluster = &cluster, .delivered = 1, .report = std::make_shared<const Report>(report)};
  }
  std::string Update(std::string_view resource, const char* spec, const std::vector<Standing>& standings,
                     const char* preferences = R"({"clusters":{"*":{"weight":1}}})") {
    const Divisible& kind = *FindDivisible(resource);
    return UpdateShares(history, kind,
                        ReadDemand(kind, api::ParseYaml(spec), selectors::ParsePreferences(preferences)),
                        standings);
  }

  api::Cluster a{.name = "a"};
  api::Cluster b{.name = "b"};
  History history{.home = {{"a", 3}, {"b", 3}}, .shares = {{"a", 3}, {"b", 3}}};
};

TEST_F(Division, ADrainedClusterGivesUpOneReplicaForEachThatServesElsewhere) {
  a.annotations[std::string(api::kDraining)] = "true";
  Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 3, 0), Running(b, 3, 3)});
  EXPECT_EQ(history.shares, (Counts{{"a", 3}, {"b", 6}})) << "also those that are still starting";
  Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 3, 3), Running(b, 6, 5)});
  EXPECT_EQ(history.shares, (Counts{{"a", 1}, {"b", 6}}));
  EXPECT_EQ(Update("deployments.apps", "spec: {replicas: 6}", {Running(a, 1, 1), Running(b, 6, 6)}), "");
  EXPECT_EQ(history.shares, (Counts{{"a", 0}, {"b", 6}}));
}

TEST_F(Division, AnUnhealthyWorkloadCanBeScaledDown) {
  Update("deployments.apps", "spec: {replicas: 2}", {Running(a, 3, 0), Running(b, 3, 0)});
  EXPECT_EQ(history.shares, (Counts{{"a", 1}, {"b", 1}}));
}

TEST_F(Division, StatefulSetsAndJobsStayWhereTheyAre) {
  const Standing lost{.cluster = &a, .failed_over = true};
  Update("statefulsets.apps", "spec: {replicas: 6}", {lost, Running(b, 3, 3)});
  EXPECT_EQ(history.shares, (Counts{{"a", 3}, {"b", 3}}));
  Update(kJobs, "spec: {completions: 6, parallelism: 1}", {Running(b, 0, 0)});
  EXPECT_EQ(history.shares, (Counts{{"a", 3}, {"b", 3}}));
  EXPECT_EQ(history.second_shares, (Counts{{"a", 1}, {"b", 1}})) << "or a part would never run";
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
  history.runs = {{"a", 2}, {"b", 1}};
  history.earlier_homes["1"] = history.home;
  UpdateShares(history, kind, off, std::array{Running(a, 3, 3), Running(b, 3, 3)},
               {{1, {.total = 6, .preferences = equally}}});
  EXPECT_EQ(history.shares, (Counts{{"a", 0}, {"b", 3}}));
  const Standing lost{.cluster = &a, .failed_over = true};
  UpdateShares(history, kind, off, std::array{lost, Running(b, 3, 3)},
               {{1, {.total = 6, .preferences = equally}}});
  EXPECT_EQ(history.shares, (Counts{{"a", 0}, {"b", 6}}));
  UpdateShares(history, kind, off, std::array{Running(a, 0, 0), Running(b, 6, 6)}, {{1, {.total = 6}}});
  EXPECT_EQ(SharePatch(history, kind, "b"), "") << "its revision is not divided";
}

}  // namespace
}  // namespace kubefed::sync
