#include "sync/status/grid.h"

#include <gmock/gmock.h>

namespace kubefed::sync {
namespace {

using enum api::CopyState;
using testing::ElementsAre;
using testing::Pair;

StatusSnapshot::Row Row(std::string ns, std::string name, const std::vector<api::CopyState>& states) {
  StatusSnapshot::Row row{.key = {"secrets", std::move(ns), std::move(name)}};
  for (uint32_t cluster = 0; cluster < states.size(); ++cluster) {
    if (states[cluster] != kNotSelected)
      row.cells.push_back({cluster, static_cast<uint32_t>(states[cluster])});
  }
  return row;
}

const std::vector<StatusSnapshot::Row> kRows = {
    Row("shop", "fine", {kSynced, kSynced}),       Row("shop", "nowhere", {kNotSelected, kNotSelected}),
    Row("shop", "Slow", {kPending, kNotSelected}), Row("web", "broken", {kSynced, kFailed}),
    Row("web", "paused", {kSynced, kPaused}),
};

GridRanking Ranked(GridFilter filter) {
  GridRanking ranking(std::move(filter), 2);
  for (const StatusSnapshot::Row& row : kRows) ranking.Consider(row);
  return ranking;
}

std::vector<std::string> Names(GridFilter filter) {
  std::vector<std::string> names;
  for (const StatusSnapshot::Row* row : Ranked(std::move(filter)).Rows()) names.push_back(row->key.name);
  return names;
}

TEST(GridRanking, PutsProblemsFirst) {
  EXPECT_THAT(Names({}), ElementsAre("broken", "Slow", "nowhere", "fine", "paused"));
}

TEST(GridRanking, Filters) {
  EXPECT_THAT(Names({.search = "shop/sl"}), ElementsAre("Slow"));
  EXPECT_THAT(Names({.ns = "web"}), ElementsAre("broken", "paused"));
  EXPECT_THAT(Names({.resource = "configmaps"}), ElementsAre());
  EXPECT_THAT(Names({.problems_only = true}), ElementsAre("broken"));
}

TEST(GridRanking, JudgesOnlyByTheClustersShown) {
  EXPECT_THAT(Names({.clusters = {true, false}}), ElementsAre("Slow", "fine", "broken", "paused"));
  EXPECT_THAT(Names({.problems_only = true, .clusters = {true, false}}), ElementsAre());
}

TEST(GridRanking, CountsOnlyWhatMatches) {
  EXPECT_THAT(Ranked({.ns = "web"}).OfCluster(1).Named(), ElementsAre(Pair("Failed", 1), Pair("Paused", 1)));
}

}  // namespace
}  // namespace kubefed::sync
