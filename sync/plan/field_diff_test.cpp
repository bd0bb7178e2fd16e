#include "sync/plan/field_diff.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"

namespace kubefed::sync {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

std::vector<std::string> Diff(std::string_view before, std::string_view after,
                              std::string resource = "things") {
  std::vector<std::string> lines;
  for (const api::FieldChange& change :
       DiffFields({std::move(resource)}, api::ParseYaml(before), api::ParseYaml(after)))
    lines.push_back(fmt::format("{} {} > {}", change.path, change.before, change.after));
  return lines;
}

TEST(DiffFields, NamesLeavesAndMatchesItemsByName) {
  EXPECT_THAT(Diff("{c: [{name: a, v: 1}, {name: b, v: 2}], args: [p]}",
                   "{c: [{name: b, v: 3}], args: [p, q], m: {a.b: {}}}"),
              ElementsAre(R"(args ["p"] > ["p","q"])", R"(c[a].name "a" > )", "c[a].v 1 > ", "c[b].v 2 > 3",
                          "m[a.b]  > {}"));
  EXPECT_THAT(Diff("{c: [{v: 1}, {v: 2}], t: {a: 1}}", "{c: [{v: 1}, {v: 3}], t: 4}"),
              ElementsAre("c[1].v 2 > 3", R"(t {"a":1} > 4)"));
  EXPECT_THAT(Diff("{c: [{name: a}, {name: b}]}", "{c: [{name: b}, {name: a}]}"),
              ElementsAre(R"(c (order) ["a","b"] > ["b","a"])"));
}

TEST(DiffFields, IgnoresBookkeeping) {
  EXPECT_THAT(Diff("{status: {a: 1}, metadata: {generation: 1}}",
                   "{metadata: {generation: 2, annotations: {federation.kubernetes.io/copy: c, "
                   "kubectl.kubernetes.io/last-applied-configuration: l}}}"),
              ElementsAre());
}

TEST(DiffFields, ShowsNothingOfASecretThatCouldHoldItsData) {
  EXPECT_THAT(
      Diff("{data: {a: b25l}, metadata: {}}",
           "{data: {a: dHdv}, metadata: {labels: {l: v}, annotations: {tool.example/original: two, "
           "federation.kubernetes.io/overrides: two, federation.kubernetes.io/adopt: 'true'}}}",
           "secrets"),
      ElementsAre("data.a *** > ***", R"(metadata.annotations[federation.kubernetes.io/adopt]  > "true")",
                  "metadata.annotations[federation.kubernetes.io/overrides]  > ***",
                  "metadata.annotations[tool.example/original]  > ***", R"(metadata.labels.l  > "v")"));
}

TEST(DiffFields, IsBoundedAndKeepsTheDifferenceInView) {
  const std::string padding(5000, 'p');
  EXPECT_THAT(Diff(fmt::format("{{f: {0}old{0}}}", padding), fmt::format("{{f: {0}new{0}}}", padding)),
              ElementsAre(AllOf(HasSubstr("old"), HasSubstr("new"), SizeIs(testing::Lt(500)))));
  std::string many;
  for (size_t i = 0; i < kMostFieldsShown + 7; ++i) many += fmt::format("k{}: 1\n", i);
  EXPECT_THAT(Diff("{}", many).back(), HasSubstr("(7 more)"));
}

}  // namespace
}  // namespace kubefed::sync
