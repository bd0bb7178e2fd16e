#include <random>
#include <set>

#include <gmock/gmock.h>

#include "selectors/preferences.h"
#include "selectors/selector.h"

namespace kubefed::selectors {
namespace {

Counts Idle() { return {{"a", 0}, {"b", 0}, {"c", 0}}; }

int64_t Sum(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& [cluster, count] : counts) sum += count;
  return sum;
}

TEST(Divide, IsFairAndVariesWhoGetsTheOddOne) {
  const Preferences equal = ParsePreferences(R"({"clusters":{"*":{"weight":1}}})");
  std::map<std::string, int> lucky;
  for (int object = 0; object < 300; ++object) {
    std::multiset<int64_t> shares;
    for (const auto& [cluster, count] : Divide(4, equal, Idle(), "shop/web-" + std::to_string(object))) {
      shares.insert(count);
      lucky[cluster] += count == 2 ? 1 : 0;
    }
    EXPECT_THAT(shares, testing::ElementsAre(1, 1, 2));
  }
  EXPECT_THAT(lucky, testing::Each(testing::Pair(testing::_, testing::Gt(70))));
  EXPECT_EQ(Divide(9, equal, {{"a", 6}, {"b", 6}, {"c", 6}}, "k"), (Counts{{"a", 3}, {"b", 3}, {"c", 3}}));
}

TEST(Divide, FollowsWeightsAndLimitsAtAnySize) {
  const Preferences preferences = ParsePreferences(
      R"({"Clusters":{"a":{"weight":3},"b":{"WEIGHT":1,"maxReplicas":null},"c":{"minReplicas":2}}})");
  EXPECT_EQ(Divide(10, preferences, Idle(), "k"), (Counts{{"a", 6}, {"b", 2}, {"c", 2}}));
  EXPECT_EQ(Divide(2'000'000'002, preferences, Idle(), "k"),
            (Counts{{"a", 1'500'000'000}, {"b", 500'000'000}, {"c", 2}}));
}

class RandomPlans : public testing::Test {
 protected:
  int64_t Below(unsigned bound) { return static_cast<int64_t>(random_() % bound); }

  void Draw() {
    preferences = {.rebalance = Below(2) == 0};
    current.clear();
    for (int64_t i = Below(6); i >= 0; --i) {
      const std::string name = "c" + std::to_string(i);
      Preference& preference = preferences.clusters[name] = {.min = Below(2) * Below(6), .weight = Below(4)};
      if (Below(2) == 0) preference.max = preference.min + Below(20);
      current[name] = Below(2) * Below(15);
    }
    total = Below(80);
  }

  Preferences preferences;
  Counts current;
  int64_t total = 0;

 private:
  std::mt19937 random_{1};
};

TEST_F(RandomPlans, SumExactlyWhereTheLimitsAllowAndKeepThem) {
  for (int round = 0; round < 2000; ++round) {
    Draw();
    const Counts shares = Divide(total, preferences, current, "k");
    int64_t room = 0;
    int64_t minimums = 0;
    for (const auto& [name, limits] : preferences.clusters) {
      room += limits.weight > 0
                  ? limits.max
                  : std::clamp(preferences.rebalance ? 0 : current[name], limits.min, limits.max);
      minimums += limits.min;
    }
    ASSERT_EQ(Sum(shares), std::min(total, room)) << round;
    for (const auto& [name, limits] : preferences.clusters) {
      ASSERT_LE(shares.at(name), limits.max) << round;
      ASSERT_TRUE(total < minimums || shares.at(name) >= limits.min) << round;
    }
  }
}

TEST_F(RandomPlans, TakeFromNobodyWhenScalingUp) {
  for (int round = 0; round < 2000; ++round) {
    Draw();
    const Counts before = Divide(total, preferences, current, "k");
    const Counts after = Divide(total + Below(30), preferences, before, "k");
    for (const auto& [name, count] : before) ASSERT_GE(after.at(name), count) << round;
  }
}

TEST_F(RandomPlans, MoveNothingWithoutRebalance) {
  for (int round = 0; round < 2000; ++round) {
    Draw();
    preferences.rebalance = false;
    Counts running = Divide(total, preferences, current, "k");
    const int64_t placed = Sum(running);
    preferences.clusters["new"] = {.weight = 5};
    running["new"] = 0;
    ASSERT_EQ(Divide(placed, preferences, running, "k"), running) << round;
  }
}

TEST(Preferences, AreRefusedWithTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "places nothing"},
      {R"({"clusters":{"*":{"maxReplicas":5}}})", "places nothing"},
      {R"({"clusters":{"a":{"weight":1,"maxReplicas":0}}})", "places nothing"},
      {R"({"clusters":{"a":{"minReplicas":3,"maxReplicas":2}}})", "above its maxReplicas"},
      {R"({"clusters":{"a":{"weight":-1}}})", "whole number"},
      {R"({"clusters":{"a":{"wieght":1}}})", "\"wieght\" is not one of"},
      {"null", "must be a JSON object"},
  };
  for (const auto& c : cases) {
    EXPECT_THAT([&] { return ParsePreferences(c.first); },
                testing::ThrowsMessage<SyntaxError>(testing::HasSubstr(c.second)))
        << c.first;
  }
}

}  // namespace
}  // namespace kubefed::selectors
