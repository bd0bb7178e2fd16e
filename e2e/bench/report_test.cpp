#include "e2e/bench/report.h"

#include <numeric>

#include <gmock/gmock.h>

namespace kubefed::e2e {
namespace {

using testing::HasSubstr;

TEST(Report, JudgesTheRatioOfMediansOrElseTheWorstValue) {
  Report report;
  for (const double rate : {800, 10, 900})
    report.Add("rate", "copies/s", rate, Baseline{"direct", 1000}, {.at_least = 0.9});
  for (const double size : {18, 21}) report.Add("memory", "MiB", size, std::nullopt, {.at_most = 20});
  EXPECT_THAT(report.Markdown(),
              HasSubstr("| rate | 800 copies/s | direct: 1000 | 0.8x | at least 0.9x: **missed** |"));
  EXPECT_THAT(report.Markdown(), HasSubstr("| memory | 21 MiB |  |  | at most 20: **missed** |"));
  EXPECT_EQ(api::ArrayAt(report.Json().at(0), {"values"}).size(), 3);
}

TEST(Report, ChartsLessTimeAndMoreRateAsBetter) {
  Report report;
  report.Add("time", "s", 1, Baseline{"other", 4});
  report.Add("rate", "copies/s", 1, Baseline{"other", 2});
  EXPECT_THAT(report.Svg(), testing::AllOf(HasSubstr(">4x<"), HasSubstr(">0.5x<")));
}

TEST(Percentile, TakesTheNearestRank) {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  EXPECT_EQ(Percentile(samples, 0.5), 100);
  EXPECT_EQ(Percentile(samples, 0.99), 198);
}

}  // namespace
}  // namespace kubefed::e2e
