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
                         {"large", {std::string(size_t{1528} * 1024, 'x'), 4}},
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

TEST_P(StoreContract, KeepsTheOrderOfPlainWritesToOneKey) {
  std::vector<base::Task<std::optional<Revision>>> commits(50);
  for (size_t i = 0; i < commits.size(); ++i)
    commits[i] = store->Commit({.writes = {{"a", std::to_string(i)}}});
  Revision revision = 1;
  for (auto& commit : commits) EXPECT_EQ(loop.Run(std::move(commit)), ++revision);
  EXPECT_EQ(contents, (Contents{{"a", {"49", revision}}}));
}

}  // namespace kubefed::store
