#include "kubefed/cli/values.h"

#include <gmock/gmock.h>

namespace kubefed::cli {
namespace {

using namespace std::chrono_literals;

TEST(Durations, NeedAUnitAndASensibleSize) {
  EXPECT_EQ(ParseDuration("1h30m"), 90min);
  EXPECT_EQ(ParseDuration("1.5s"), 1500ms);
  EXPECT_EQ(ParseDuration("7d250ms"), 168h + 250ms);
  EXPECT_EQ(FormatDuration(168h + 250ms), "7d250ms");
  for (const char* text : {"", "5", "0s", "-1s", "s", "1 s", "1x", "1..2s", "1e9s", "99999999999999999999d"})
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
}

TEST(Addresses, TakeNamesAndBothKindsOfIp) {
  EXPECT_EQ(ParseAddress("[::1]:443").Url(), "https://[::1]:443");
  EXPECT_EQ(ParseAddress("Hub.example:0").host, "Hub.example");
  EXPECT_TRUE(ParseAddress(":443").IsWildcard());
  for (const char* text : {"", "443", "a:", "a:-1", "a:65536", "https://a:1", "a b:1"})
    EXPECT_THROW(std::ignore = ParseAddress(text), std::runtime_error) << text;
}

TEST(Labels, AreCheckedAndNeverAmbiguous) {
  EXPECT_EQ(ParseLabels({"a=1", " b = ", "a=1"}), (api::StringMap{{"a", "1"}, {"b", ""}}));
  for (const char* second : {"a=2", "b", "=1", "b=x y", "b=1=2"})
    EXPECT_THROW(std::ignore = ParseLabels({"a=1", second}), std::runtime_error) << second;
}

}  // namespace
}  // namespace kubefed::cli
