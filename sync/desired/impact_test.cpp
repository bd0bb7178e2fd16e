#include "sync/desired/impact.h"

#include <gtest/gtest.h>

namespace kubefed::sync {
namespace {

TEST(ImpactOf, ARelabelAffectsOnlyTheCopiesWhoseSelectionOrPatchesChange) {
  const api::Key key{"clusterroles.rbac.authorization.k8s.io", "", "reader"};
  const Policy policy{.selector = api::ParseSelector("region=eu"),
                      .overrides = api::ParseOverrides(
                          R"x([{"clusters": "zone", "patch": {"a": "$(cluster.labels.zone)"}}])x")};
  const auto impact = [&](api::StringMap was, api::StringMap is) {
    return ImpactOf({key, policy}, {.name = "oslo", .labels = std::move(was)}, {key, policy},
                    {.name = "oslo", .labels = std::move(is)});
  };
  EXPECT_EQ(impact({{"region", "eu"}}, {{"region", "us"}}), Impact::kRemoved);
  EXPECT_EQ(impact({{"region", "us"}}, {{"region", "eu"}}), Impact::kChanged);
  EXPECT_EQ(impact({{"region", "eu"}, {"zone", "a"}}, {{"region", "eu"}, {"zone", "b"}}), Impact::kChanged);
  EXPECT_EQ(impact({{"region", "eu"}}, {{"region", "eu"}, {"tier", "gold"}}), Impact::kNone);
  EXPECT_EQ(impact({{"region", "us"}}, {{"region", "us"}, {"zone", "b"}}), Impact::kNone);
}

}  // namespace
}  // namespace kubefed::sync
