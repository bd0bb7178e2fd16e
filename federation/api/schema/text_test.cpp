#include <bit>
#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Case {
  std::string_view text;
  std::string_view want;
};

TEST(Json, WritesOneSpellingOfEachValue) {
  const Case cases[] = {
      {R"({"b":1, "a":{"d":[],"c":null}})", R"({"a":{"c":null,"d":[]},"b":1})"},
      {"[1.5,0.1,1.0,1e3,-2.50,1e-6,1e-7,1e-999]", "[1.5,0.1,1,1000,-2.5,0.000001,1e-7,0]"},
      {"[1e20,1e21,-1.2345678901234567e20]", "[100000000000000000000,1e+21,-123456789012345670000]"},
      {"[9223372036854775807,9223372036854775808]", "[9223372036854775807,9223372036854776000]"},
      {R"("a\u0000\n\"\\\u00e9<\ud83d\ude00")", R"("a\u0000\n\"\\é<😀")"},
      {"2.5", "2.5"},
  };
  for (const Case& c : cases) EXPECT_EQ(Serialize(ParseJson(c.text)), c.want);
  EXPECT_EQ(SerializeIndented(ParseJson(R"({"a":[1],"b":{}})")),
            "{\n    \"a\": [\n        1\n    ],\n    \"b\": {}\n}");
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(ParseJson(Serialize(Json("a\xFF\xED\xA0\x80\xC3"))), Json("a\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD"));
}

TEST(Json, RefusesBadText) {
  for (const std::string& text : {std::string(), std::string("{} x"), std::string("[1e999]"),
                                  std::string("{\"a\":"), std::string(100'000, '[')})
    EXPECT_EQ(FailureOf([&] { return ParseJson(text); }).code, 400) << text.substr(0, 20);
}

TEST(Json, KeepsTheLastDuplicateAndNamesIt) {
  std::vector<std::string> duplicates;
  EXPECT_EQ(Serialize(ParseJson(R"({"a":[0,{"b":{"c":1},"b":2}]})", &duplicates)), R"({"a":[0,{"b":2}]})");
  EXPECT_THAT(duplicates, ElementsAre("a[1].b"));
}

TEST(Yaml, ReadsAsKubectlDoes) {
  const Case cases[] = {
      {"[yes, No, on, 'yes', ~, null, '']", R"([true,false,true,"yes",null,null,""])"},
      {"[0644, 0o644, 0x1F, 0b11, 1_000, 08, 1e3, -5, +5, .5, 1.10]",
       "[420,420,31,3,1000,8,1000,-5,5,0.5,1.1]"},
      {"[1.2.3, 2024-01-01, 12:30, 1e999, -, 0x, +-1, inf]",
       R"(["1.2.3","2024-01-01","12:30","1e999","-","0x","+-1","inf"])"},
      {"[!!str 1, !!int '2', !!binary aGk=, !local 3]", R"(["1",2,"hi","3"])"},
      {"{on: 1, 2: 2, 'n': 3}", R"({"2":2,"n":3,"true":1})"},
      {"a: &x {p: 1, q: 1}\nb: {p: 0, <<: *x, q: 2}", R"({"a":{"p":1,"q":1},"b":{"p":1,"q":2}})"},
      {"<<: [{a: 1}, {a: 2, b: 2}]\n'<<': 3", R"({"<<":3,"a":1,"b":2})"},
      {"\xEF\xBB\xBF# note\r\n---\r\na: |\r\n  b\r\n", R"({"a":"b\n"})"},
      {"\xEF\xBB\xBF{\n\t\"a\": \"\\ud83d\\ude00\"}", R"({"a":"😀"})"},
      {"# nothing", "null"},
  };
  for (const Case& c : cases) EXPECT_EQ(Serialize(ParseYaml(c.text)), c.want) << c.text;
}

TEST(Yaml, SplitsDocumentsAndSkipsEmptyOnes) {
  EXPECT_EQ(ParseYamlDocuments("---\n---\na: 1\n---\n# none\n---\nb: 2\n").size(), 2);
  EXPECT_EQ(ParseYamlDocuments("{\"a\":1}\n{\"b\":2}\n").size(), 2);
  EXPECT_EQ(FailureOf([] { return ParseYaml("a: 1\n---\nb: 2"); }).code, 400);
}

TEST(Yaml, NamesDuplicatesButNotOverriddenMerges) {
  std::vector<std::string> duplicates;
  EXPECT_EQ(Serialize(ParseYaml("a:\n- {<<: {b: 0}, b: 1, c: 1, c: 2}", &duplicates)),
            R"({"a":[{"b":1,"c":2}]})");
  EXPECT_THAT(duplicates, ElementsAre("a[0].c"));
}

TEST(Yaml, RefusesBadTextWithoutQuotingIt) {
  std::string bomb = "a0: &a0 [hunter2]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string name = "a" + std::to_string(i);
    const std::string last = "*a" + std::to_string(i - 1);
    bomb.append(name).append(": &").append(name).append(" [").append(last).append(", ").append(last) += "]\n";
  }
  const std::string cases[] = {bomb,          ",",       "a: \"hunter2",           "&a [*a]",
                               "a: *hunter2", "a: .inf", "[a]: hunter2",           "a: !!int hunter2",
                               "<<: hunter2", "a: \xFF", std::string(100'000, '[')};
  for (const std::string& text : cases) {
    const Status status = FailureOf([&] { return ParseYaml(text); });
    EXPECT_EQ(status.code, 400) << text.substr(0, 20);
    EXPECT_THAT(status.message, Not(HasSubstr("hunter2")));
  }
}

TEST(Yaml, WritesAsKubectlDoes) {
  EXPECT_EQ(
      ToYaml(ParseJson(R"({"b":["yes","1.10","x: y",1],"a":"p\nq\n","c":{},"d":"2024-01-01T00:00:00Z"})")),
      "a: |\n  p\n  q\nb:\n- \"yes\"\n- \"1.10\"\n- 'x: y'\n- 1\nc: {}\nd: \"2024-01-01T00:00:00Z\"\n");
}

std::string RandomText(std::mt19937_64& random) {
  const char* const pieces[] = {"a", " ",  "\n", "yes", "0",  "1", ".",  "e", "-",     ": ",
                                "#", "\"", "é",  "<<",  "\t", "~", "\r", "_", "\u0085"};
  std::string text;
  for (size_t n = random() % 4; n > 0; --n) text += pieces[random() % std::size(pieces)];
  return text;
}

Json RandomValue(std::mt19937_64& random, int depth) {
  Json value;
  const size_t shape = random() % (depth > 0 ? 6 : 4);
  if (shape == 0) value = static_cast<int64_t>(random());
  if (shape == 1) value = RandomText(random);
  if (const auto number = std::bit_cast<double>(random()); shape == 2 && std::isfinite(number))
    value = ParseJson(Serialize(Json(number))).is_double() ? Json(number) : Json(true);
  if (shape == 4) value.emplace_array();
  if (shape == 5) value.emplace_object();
  for (size_t n = shape < 4 ? 0 : random() % 4; n > 0; --n) {
    Json& slot =
        shape == 4 ? value.get_array().emplace_back(nullptr) : value.get_object()[RandomText(random)];
    slot = RandomValue(random, depth - 1);
  }
  return value;
}

TEST(Text, WhatIsWrittenReadsBackTheSame) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 3000; ++i) {
    const Json value = RandomValue(random, 3);
    ASSERT_EQ(ParseJson(Serialize(value)), value);
    ASSERT_EQ(ParseJson(SerializeIndented(value)), value);
    ASSERT_EQ(ParseYaml(ToYaml(value)), value) << ToYaml(value);
  }
}

}  // namespace
}  // namespace kubefed::api
