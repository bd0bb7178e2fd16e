#include "federation/base/metrics.h"

#include <gmock/gmock.h>

namespace kubefed::base {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Exposition, EscapesLabelsAndKeepsLargeNumbersWhole) {
  Exposition page;
  page.Begin("expiry", "gauge", "When.");
  page.Add({{"name", "a\"b\\c\nd"}, {"kind", "x"}}, 1798915466);
  page.Add({}, 0.5);
  EXPECT_EQ(page.Text(), R"(# HELP expiry When.
# TYPE expiry gauge
expiry{name="a\"b\\c\nd",kind="x"} 1798915466
expiry 0.5
)");
}

TEST(Exposition, BucketsAreCumulativeAndIncludeTheirBound) {
  Histogram histogram;
  histogram.Observe(500ms);
  histogram.Observe(2s);
  histogram.Observe(1h);
  Exposition page;
  page.Begin("t", "histogram", "Time.");
  page.Add({}, histogram);
  EXPECT_THAT(page.Text(), HasSubstr("t_bucket{le=\"0.25\"} 0\nt_bucket{le=\"0.5\"} 1\n"));
  EXPECT_THAT(page.Text(),
              HasSubstr("t_bucket{le=\"300\"} 2\nt_bucket{le=\"+Inf\"} 3\nt_sum 3602.5\nt_count 3\n"));
}

}  // namespace
}  // namespace kubefed::base
