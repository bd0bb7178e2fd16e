#include <random>

#include "federation/store/store_fixture.h"

namespace kubefed::store {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

// What every Store promises.
class StoreContract : public StoreFixture, public testing::WithParamInterface<Backend> {
 protected:
  void SetUp() override {
    backend = GetParam();
    ASSERT_EQ(Open(), 1);
  }

  base::Task<> Increment(int times) {
    while (times > 0) {
      const auto [count, revision] = contents.at("count");
      Transaction next{.expect = {{"count", revision}}, .writes = {{"count", count + "+"}}};
      const auto committed = co_await store->Commit(std::move(next));
      EXPECT_GT(contents.at("count").second, revision) << "the watcher has seen this write or the winner";
      if (committed) --times;
    }
  }
};

TEST_P(StoreContract, GivesATransactionOneRevision) {
  EXPECT_EQ(Commit({.writes = {{"a", "1"}, {"b", "2"}}}), 2);
  EXPECT_EQ(Commit({.writes = {{"a", std::nullopt}, {"c", "3"}}}), 3);
  EXPECT_EQ(contents, (Contents{{"b", {"2", 2}}, {"c", {"3", 3}}}));
  EXPECT_THAT(watched, ElementsAre(2, 3));
}

TEST_P(StoreContract, WritesNothingIfAnyExpectationFails) {
  const Revision revision = Put("a", "1");
  for (const Expectation& wrong : {Expectation{"a", 0}, {"a", revision + 1}, {"b", revision}})
    EXPECT_EQ(Commit({.expect = {{"c", 0}, wrong}, .writes = {{"c", "3"}}}), std::nullopt);
  EXPECT_EQ(Open(), revision);
  EXPECT_EQ(contents, (Contents{{"a", {"1", revision}}}));
}

TEST_P(StoreContract, KeepsItsRevisionWhenTheNewestEntryGoes) {
  Put("a", "1");
  const auto deleted = Commit({.writes = {{"a", std::nullopt}}});
  EXPECT_EQ(Open(), deleted);
  EXPECT_GT(Commit({.expect = {{"a", 0}}, .writes = {{"a", "2"}}}), deleted);
}

TEST_P(StoreContract, KeepsAnyBytes) {
  const Contents written{{"", {"no name", 2}},
                         {"empty", {"", 3}},
                         {"large", {std::string(2 << 20, 'x'), 4}},
                         {"nul\0a"s, {"\0\xff"s, 5}},
                         {"nul\0b"s, {"'); --", 6}}};
  for (const auto& [key, entry] : written) Put(key, entry.first);
  Open();
  EXPECT_TRUE(contents == written);
}

TEST_P(StoreContract, LosesNoUpdateAmongRivals) {
  Put("count", "");
  std::vector<base::Task<>> rivals(8);
  for (auto& rival : rivals) rival = Increment(5);
  for (auto& rival : rivals) loop.Run(std::move(rival));
  EXPECT_EQ(contents.at("count").first.size(), 40);
}

TEST_P(StoreContract, AppliesABurstAsIfOneAtATime) {
  std::mt19937 random(7);
  Contents model;
  Revision revision = 1;
  std::vector<std::pair<base::Task<std::optional<Revision>>, std::optional<Revision>>> commits;
  for (int i = 0; i < 500; ++i) {
    const std::string key = std::to_string(random() % 10);
    const bool stale = random() % 4 == 0;
    const Revision expected = (model.contains(key) ? model[key].second : 0) + (stale ? 1 : 0);
    const auto value = random() % 3 == 0 ? std::nullopt : std::optional(std::to_string(i));
    commits.emplace_back(store->Commit({.expect = {{key, expected}}, .writes = {{key, value}}}),
                         stale ? std::nullopt : std::optional(++revision));
    if (stale) continue;
    model.erase(key);
    if (value) model[key] = {*value, revision};
  }
  for (auto& [commit, want] : commits) EXPECT_EQ(loop.Run(std::move(commit)), want);
  EXPECT_EQ(contents, model);
  EXPECT_TRUE(std::ranges::is_sorted(watched));
  EXPECT_EQ(Open(), revision);
  EXPECT_EQ(contents, model);
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract,
                         testing::Values(Backend{false, false}, Backend{false, true}, Backend{true, false},
                                         Backend{true, true}),
                         [](const auto& info) {
                           return (info.param.encrypted ? "Encrypted"s : "") +
                                  (info.param.sqlite ? "Sqlite" : "Memory");
                         });

}  // namespace
}  // namespace kubefed::store
