#include "sync/admission/selector_hints.h"

#include <gtest/gtest.h>

namespace kubefed::sync {
namespace {

TEST(NearestMatch, RepairsCommonSlipsAndNeverSuggestsWhatMatchesNothing) {
  const api::Cluster oslo{
      .labels = {{"kubernetes.io/metadata.name", "oslo"}, {"region", "eu"}, {"tier", "prod"}}};
  const api::Cluster lima{
      .labels = {{"kubernetes.io/metadata.name", "lima"}, {"region", "us"}, {"gpu", "yes"}}};
  const std::array clusters{&oslo, &lima};
  const std::pair<const char*, const char*> cases[] = {
      {"region=EU", "region=eu"},
      {"regoin=eu", "region=eu"},
      {"Region in (eu),tier=prod", "region=eu,tier=prod"},
      {"tier=production", "tier=prod"},
      {"oslo", "kubernetes.io/metadata.name=oslo"},
      {"name=lima", "kubernetes.io/metadata.name=lima"},
      {"oslo,lima", "kubernetes.io/metadata.name in (oslo,lima)"},
      {"region=eu,us", "region in (eu,us)"},
      {"region=eu,region=us", "region in (eu,us)"},
      {"gpus", "gpu"},
      {"region=us,tier=prod", ""},
      {"!region", ""},
  };
  for (const auto& [slip, meant] : cases) {
    const auto nearest = NearestMatch(selectors::ParseClusterSelector(slip), clusters);
    EXPECT_EQ(nearest ? nearest->ToString() : "", meant) << slip;
  }
}

}  // namespace
}  // namespace kubefed::sync
