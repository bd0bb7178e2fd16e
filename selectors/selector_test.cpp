#include "selectors/selector.h"

#include <fstream>
#include <random>
#include <sstream>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

namespace kubefed::selectors {
namespace {

std::string Outcome(std::string_view annotation, const Labels& labels) {
  try {
    return ParseClusterSelector(annotation).Matches(labels) ? "match" : "no-match";
  } catch (const SyntaxError&) {
    return "invalid";
  }
}

TEST(ClusterSelector, GivesTheRightResultForEveryCase) {
  std::stringstream text;
  text << std::ifstream("selectors/testdata/cluster_selectors.json").rdbuf();
  const boost::json::array cases = boost::json::parse(text.str()).as_array();
  ASSERT_EQ(cases.size(), 76);
  for (const auto& c : cases) {
    Labels labels;
    for (const auto& label : c.at("labels").as_object())
      labels.emplace(label.key(), label.value().as_string().c_str());
    const auto* annotation = c.at("annotation").if_string();
    const std::string absent = Selector().Matches(labels) ? "match" : "no-match";
    EXPECT_EQ(annotation ? Outcome(*annotation, labels) : absent, c.at("expect").as_string().c_str())
        << c.at("name").as_string().c_str();
  }
}

TEST(ClusterSelector, NamesTheCauseOfARefusal) {
  const std::pair<const char*, const char*> cases[] = {
      {" null\n", "it is empty"},
      {"region!=", "has an empty value"},
      {"region notin ()", "has an empty value"},
      {"region in (eu", "expected \",\" or \")\" at the end"},
      {"region: eu", "expected one of =, ==, !=, in, notin, >, < before \"eu\""},
      {"region=eu,", "expected a label key"},
      {"region=eu us", "before \"us\""},
      {"<no value>", "expected a label key"},
      {"cores>=8", "is not a 64-bit integer"},
      {R"([{"key":"a","key":"b","operator":"!"}])", "a field twice"},
  };
  for (const auto& c : cases) {
    EXPECT_THAT([&] { return ParseClusterSelector(c.first); },
                testing::ThrowsMessage<SyntaxError>(testing::HasSubstr(c.second)))
        << c.first;
  }
}

TEST(LabelSelector, SaysWhichRequirementFailed) {
  const Selector selector = ParseLabelSelector(" region in ( eu , us ),\r\n! legacy,cores > 4");
  EXPECT_TRUE(selector.Matches({{"region", "us"}, {"cores", "8"}}));
  EXPECT_EQ(selector.FirstUnmet({{"region", "eu"}, {"legacy", ""}})->ToString(), "!legacy");
  EXPECT_EQ(selector.FirstUnmet({})->ToString(), "region in (eu,us)");
}

TEST(LabelSelector, ReadsBackWhateverItAccepts) {
  const std::vector<std::string> tokens = {"a", "b.c/d", "7",  " in ", " notin ", "(", ")",
                                           ",", "=",     "!=", "!",    ">",       " "};
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t count = 1 + (random() % 6); count > 0; --count) text += tokens[random() % tokens.size()];
    Selector selector;
    try {
      selector = ParseLabelSelector(text);
    } catch (const SyntaxError&) {
      continue;
    }
    ++accepted;
    EXPECT_EQ(ParseLabelSelector(selector.ToString()), selector) << text;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(FieldSelector, TakesAnyValueWithEscapes) {
  const Selector selector = ParseFieldSelector(R"(metadata.name==system:a\,b,,type!=x/y,spec.nodeName=)");
  EXPECT_TRUE(selector.Matches({{"metadata.name", "system:a,b"}, {"type", "z"}, {"spec.nodeName", ""}}));
  EXPECT_EQ(selector.requirements.size(), 3);
  for (const char* bad : {"name", "a=b=c", "a=b\\", "a,b=c"})
    EXPECT_THROW((void)ParseFieldSelector(bad), SyntaxError) << bad;
}

}  // namespace
}  // namespace kubefed::selectors
