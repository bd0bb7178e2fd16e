#include <random>

#include "federation/store/store_fixture.h"

namespace kubefed::store {
namespace {

using namespace std::string_literals;

// A store in this process also keeps the order of all calls.
class LocalStore : public StoreContract {};

TEST_P(LocalStore, AppliesABurstAsIfOneAtATime) {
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

auto Backends() {
  return testing::Values(Backend{false, false}, Backend{false, true}, Backend{true, false},
                         Backend{true, true});
}

std::string NameOf(const testing::TestParamInfo<Backend>& info) {
  return (info.param.encrypted ? "Encrypted"s : "") + (info.param.sqlite ? "Sqlite" : "Memory");
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, Backends(), NameOf);
INSTANTIATE_TEST_SUITE_P(Stores, LocalStore, Backends(), NameOf);

}  // namespace
}  // namespace kubefed::store
