#include "federation/auth/rbac.h"

#include <array>
#include <random>

#include <gmock/gmock.h>

#include "federation/api/json/status.h"

namespace kubefed::auth {
namespace {

using Strings = std::vector<std::string>;

TEST(Rule, AllowsWhatItListsAndNoMore) {
  struct Case {
    const char* name;
    Rule rule;
    Action action;
    bool allowed;
  };
  const Action scale = {
      .verb = "get", .group = "apps", .resource = "deployments", .subresource = "scale", .name = "a"};
  const std::vector<Case> cases = {
      {"wildcards", {{"*"}, {"*"}, {"*"}}, scale, true},
      {"another verb", {{"list"}, {"*"}, {"*"}}, scale, false},
      {"another group", {{"get"}, {""}, {"*"}}, scale, false},
      {"a resource is not its subresource", {{"get"}, {"apps"}, {"deployments"}}, scale, false},
      {"the subresource of any resource", {{"get"}, {"apps"}, {"*/scale"}}, scale, true},
      {"a star is no wildcard among names", {{"*"}, {"*"}, {"*"}, {"*"}}, scale, false},
      {"an empty name is not the collection",
       {{"*"}, {"*"}, {"*"}, {""}},
       {.verb = "list", .resource = "pods"},
       false},
      {"resources are not paths", {{"*"}, {"*"}, {"*"}}, {.verb = "get", .path = "/metrics"}, false},
      {"a prefix of a path",
       {.verbs = {"get"}, .non_resource_urls = {"/a/*"}},
       {.verb = "get", .path = "/a/b"},
       true},
  };
  for (const Case& c : cases) EXPECT_EQ(c.rule.Allows(c.action), c.allowed) << c.name;
}

TEST(FirstNotHeld, PassesNoRuleThatAllowsMore) {
  std::mt19937 random(1);
  const auto one_of = [&](const auto& words) { return words[random() % words.size()]; };
  const auto some_of = [&](const Strings& words) {
    Strings some(1 + random() % 2);
    for (std::string& word : some) word = one_of(words);
    return some;
  };
  const auto any_rule = [&] {
    return Rule{some_of({"*", "get", "list"}), some_of({"*", "", "apps"}),
                some_of({"*", "a", "b", "a/s", "*/s"}),
                random() % 3 == 0 ? some_of({"x", "y", "", "*"}) : Strings()};
  };
  int passed = 0;
  for (int round = 0; round < 2000; ++round) {
    const Rule held = any_rule();
    const Rule wanted = any_rule();
    if (!FirstNotHeld(std::array{&held}, std::array{wanted}).empty()) continue;
    ++passed;
    for (int probe = 0; probe < 100; ++probe) {
      const Action action = {.verb = one_of(std::array{"get", "list", "delete"}),
                             .group = one_of(std::array{"", "apps", "batch"}),
                             .resource = one_of(std::array{"a", "b", "c"}),
                             .subresource = one_of(std::array{"", "s", "t"}),
                             .name = one_of(std::array{"", "x", "z"})};
      ASSERT_TRUE(!wanted.Allows(action) || held.Allows(action)) << "round " << round;
    }
  }
  EXPECT_GT(passed, 50);
}

TEST(FirstNotHeld, RefusesARuleTooWideToCompare) {
  const Strings many(1000, "a");
  const std::array<Rule, 1> wanted = {Rule{many, many, many, many}};
  EXPECT_THROW(std::ignore = FirstNotHeld({}, wanted), api::StatusError);
}

}  // namespace
}  // namespace kubefed::auth
