#include <set>

#include "federation/store/store_fixture.h"

// These run on every kind of store: store_test.cpp names those that need no server, and e2e/etcd the rest.
namespace kubefed::store {

using namespace std::string_literals;
using testing::ElementsAre;

base::Task<> StoreContract::Increment(int times) {
  while (times > 0) {
    const auto [count, revision] = contents.at("count");
    Transaction next{.expect = {{"count", revision}}, .writes = {{"count", count + "+"}}};
    const auto committed = co_await store->Commit(std::move(next));
    EXPECT_GT(contents.at("count").second, revision) << "the watcher has seen this write or the winner";
    if (committed) --times;
  }
}

TEST_P(StoreContract, GivesATransactionOneRevision) {
  const Revision first = Commit({.writes = {{"a", "1"}, {"b", "2"}}}).value();
  const Revision second = Commit({.writes = {{"a", std::nullopt}, {"c", "3"}}}).value();
  EXPECT_GT(first, 1);
  EXPECT_GT(second, first);
  EXPECT_EQ(contents, (Contents{{"b", {"2", first}}, {"c", {"3", second}}}));
  EXPECT_THAT(watched, ElementsAre(first, second));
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
  Contents written{{"", {"no name", 0}},
                   {"empty", {"", 0}},
                   {"large", {std::string(size_t{1528} * 1024, 'x'), 0}},
                   {"nul\0a"s, {"\0\xff"s, 0}},
                   {"nul\0b"s, {"'); --", 0}}};
  for (auto& [key, entry] : written) entry.second = Put(key, entry.first);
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

TEST_P(StoreContract, GivesEachOfManyWritersItsOwnRevisionAndAnswer) {
  Put("taken", "");
  Contents model = contents;
  // The second round expects what the first wrote.
  for (const std::string value : {"1", "2"}) {
    std::vector<std::pair<std::string, base::Task<std::optional<Revision>>>> commits;
    for (int i = 0; i < 200; ++i) {
      const std::string key = i % 70 == 5 ? "taken" : std::to_string(i % 190);
      const Revision expected = key == "taken" || value == "1" ? 0 : model[key].second;
      commits.emplace_back(key, store->Commit({.expect = {{key, expected}}, .writes = {{key, value}}}));
    }
    watched.clear();
    std::set<Revision> revisions;
    for (auto& [key, commit] : commits) {
      const std::optional<Revision> revision = loop.Run(std::move(commit));
      if (!revision) continue;
      EXPECT_NE(std::exchange(model[key], {value, *revision}).first, value) << key << " has two winners";
      revisions.insert(*revision);
    }
    EXPECT_EQ(revisions.size(), 188);
    EXPECT_THAT(watched, testing::ElementsAreArray(revisions));
    EXPECT_EQ(contents, model);
    EXPECT_EQ(Open(), *revisions.rbegin());
    EXPECT_EQ(contents, model);
  }
}

TEST_P(StoreContract, KeepsTheOrderOfPlainWritesToOneKey) {
  std::vector<base::Task<std::optional<Revision>>> commits(50);
  for (size_t i = 0; i < commits.size(); ++i)
    commits[i] = store->Commit({.writes = {{"a", std::to_string(i)}}});
  Revision revision = 1;
  for (auto& commit : commits) {
    const Revision next = loop.Run(std::move(commit)).value();
    EXPECT_GT(next, std::exchange(revision, next));
  }
  EXPECT_EQ(contents, (Contents{{"a", {"49", revision}}}));
}

}  // namespace kubefed::store
