#include "sync/plan/placeholders.h"

#include <gtest/gtest.h>

#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"

namespace kubefed::sync {
namespace {

api::Json Secret(const api::StringMap& values) {
  api::Json secret;
  for (const auto& [key, value] : values) api::Ensure(secret, {"data", key}) = base::EncodeBase64(value);
  return secret;
}

TEST(Placeholders, TakeThePlaceOfWhatTheMemberDoesNotHoldAndKeepItsShape) {
  const api::Json real = Secret(
      {{"same", "old"}, {"changed", "new"}, {"docker", R"({"a":1})"}, {"broken", "{a"}, {"empty", ""}});
  api::Json sent = real;
  const Placeholders placeholders(sent, Secret({{"same", "old"}, {"changed", "old"}}));
  EXPECT_EQ(
      sent,
      Secret({{"same", "old"}, {"changed", "xxx"}, {"docker", "{     }"}, {"broken", "xx"}, {"empty", ""}}));
  placeholders.Restore(sent);
  EXPECT_EQ(sent, real);
}

TEST(Placeholders, ReachIntoAnnotationsThatRepeatAValue) {
  const api::Json real =
      api::ParseYaml("{data: {a: c2VjcmV0}, metadata: {annotations: {owner: ada, record: 'a=secret'}}}");
  api::Json sent = real;
  const Placeholders placeholders(sent, nullptr);
  EXPECT_EQ(sent.at("metadata"), api::ParseYaml("annotations: {owner: ada, record: 'a=***'}"));
  placeholders.Restore(sent);
  EXPECT_EQ(sent, real);
}

}  // namespace
}  // namespace kubefed::sync
