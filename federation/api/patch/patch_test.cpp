#include "federation/api/patch/patch.h"

#include <boost/json/static_resource.hpp>
#include <gmock/gmock.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

struct Case {
  std::string_view target;
  std::string_view patch;
  std::string_view want;  // The result, or the code of the failure.
};

template <typename Patch>
void ExpectResults(std::initializer_list<Case> cases, Patch patch) {
  for (const Case& c : cases) {
    Json result;
    const int code = FailureOf([&] { return result = patch(ParseYaml(c.target), ParseYaml(c.patch)); }).code;
    EXPECT_EQ(code == 0 ? result : Json(code), ParseYaml(c.want)) << c.patch;
  }
}

TEST(MergePatch, MergesObjectsAndReplacesTheRest) {
  ExpectResults({{"{a: {b: 1, c: 2}, d: [1]}", "{a: {b: null, e: 3}, d: [2]}", "{a: {c: 2, e: 3}, d: [2]}"},
                 {"{a: 1}", "{a: {b: {c: null}}}", "{a: {b: {}}}"},
                 {"{a: 1}", "[]", "400"}},
                MergePatch);
}

TEST(JsonPatch, RunsEachOperation) {
  ExpectResults(
      {{"{a: [1, 3]}", "[{op: add, path: /a/1, value: 2}, {op: add, path: /a/-, value: 4}]",
        "{a: [1, 2, 3, 4]}"},
       {"{a: [1, 2], b/~: 1}", "[{op: remove, path: /a/-1}, {op: remove, path: /b~1~0}]", "{a: [1]}"},
       {"{a: [1]}", "[{op: replace, path: /a/0, value: 2}, {op: replace, path: /b, value: 3}]",
        "{a: [2], b: 3}"},
       {"{a: {b: 1}}", "[{op: copy, from: /a, path: /a/c}, {op: move, from: /a/b, path: /d}]",
        "{a: {c: {b: 1}}, d: 1}"},
       {"{a: 1}", "[{op: test, path: /a, value: 1}, {op: test, path: /b, value: null}]", "{a: 1}"},
       {"{a: 1}", "[{op: test, path: /a, value: 2}]", "422"},
       {"{a: {}}", "[{op: move, from: /a, path: /a/b}]", "422"},
       {"{a: [1]}", "[{op: add, path: /a/2, value: 0}]", "422"},
       {"{}", "[{op: add, path: /a/b, value: 0}]", "422"},
       {"{}", "[{op: remove, path: /a}]", "422"},
       {"{}", "[{op: add, path: a}]", "422"},
       {"{}", "[{op: jump, path: /a}]", "422"},
       {"{}", "{}", "400"}},
      JsonPatch);
}

TEST(JsonPatch, BoundsItsWork) {
  const auto code = [](const Json& target, std::string_view operations, size_t times) {
    JsonArray patch;
    const JsonArray round = ParseYaml(operations).as_array();
    for (size_t i = 0; i < times; ++i) patch.insert(patch.end(), round.begin(), round.end());
    return FailureOf([&] { return JsonPatch(target, patch); }).code;
  };
  const Json small = ParseYaml("{a: [1]}");
  EXPECT_EQ(code(small, "[{op: test, path: /b}]", 10'001), 413);
  EXPECT_EQ(code(small, "[{op: copy, from: /a, path: /a/-}]", 40), 422);
  EXPECT_EQ(code(small,
                 "[{op: add, path: /b, value: []}, {op: move, from: /a, path: /b/0}, {op: move, from: /b, "
                 "path: /a}]",
                 3000),
            422);
  EXPECT_EQ(code(JsonObject{{"a", JsonArray(100'000)}}, "[{op: add, path: /a/0}]", 10'000), 413);
}

TEST(StrategicMergePatch, FollowsEveryDirective) {
  const auto patch_spec = [](const Json& target, const Json& patch) {
    return StrategicMergePatch(BuiltIn("Pod"), JsonObject{{"spec", target}}, JsonObject{{"spec", patch}})
        .at("spec");
  };
  constexpr std::string_view kThree = "{containers: [{name: a, image: i}, {name: b}, {name: c}]}";
  ExpectResults(
      {{kThree, "{containers: [{name: a, args: [x]}]}",
        "{containers: [{name: a, image: i, args: [x]}, {name: b}, {name: c}]}"},
       {kThree, "{containers: [{name: d, image: null}, {name: a, $patch: delete}]}",
        "{containers: [{name: d}, {name: b}, {name: c}]}"},
       {kThree, "{containers: [{$patch: replace}, {name: d}]}", "{containers: [{name: d}]}"},
       {kThree, "{$setElementOrder/containers: [{name: c}, {name: a}]}",
        "{containers: [{name: b}, {name: c}, {name: a, image: i}]}"},
       {kThree, "{$setElementOrder/containers: [{name: a}, {name: b}], containers: [{name: b}, {name: a}]}",
        "400"},
       {kThree, "{containers: [{image: i}]}", "400"},
       {kThree, "{$patch: merge}", "400"},
       {"{tolerations: [{key: a}]}", "{tolerations: [{key: b}]}", "{tolerations: [{key: b}]}"},
       {"{nodeSelector: {a: b}}", "{nodeSelector: {$patch: replace, c: d}}", "{nodeSelector: {c: d}}"},
       {"{nodeSelector: {a: b}}", "{nodeSelector: {$patch: delete}, affinity: {$patch: delete}}",
        "{nodeSelector: {}}"},
       {"{volumes: [{name: v, emptyDir: {}}]}",
        "{volumes: [{name: v, $retainKeys: [name, secret], secret: {}}]}",
        "{volumes: [{name: v, secret: {}}]}"},
       {"{}", "{os: {$retainKeys: [name], name: linux}}", "{os: {name: linux}}"},
       {"{}", "{os: {$retainKeys: [], name: linux}}", "400"}},
      patch_spec);

  ExpectResults({{"{metadata: {finalizers: [a, b]}}",
                  "{metadata: {finalizers: [c, b], $deleteFromPrimitiveList/finalizers: [a]}}",
                  "{metadata: {finalizers: [c, b]}}"}},
                [](const Json& target, const Json& patch) {
                  return StrategicMergePatch(BuiltIn("Secret"), target, patch);
                });
  EXPECT_EQ(FailureOf([] { return StrategicMergePatch(*Widget(), JsonObject(), JsonObject()); }).code, 415);
}

TEST(StrategicMergePatch, BoundsRepeatsOfOneItem) {
  Json patch;
  Ensure(patch, {"spec", "containers"}) = JsonArray(40, ParseYaml("{name: a}"));
  EXPECT_EQ(FailureOf([&] { return StrategicMergePatch(BuiltIn("Pod"), patch, patch); }).code, 400);
}

TEST(StrategicMergePatch, OrdersALongListAsItDoesAShortOne) {
  for (const std::string_view items :
       {"[{name: new}]", "[{name: c2, image: i}]", "[{name: c3}, {name: new}, {name: c1}]",
        "[{name: new}, {name: c0}, {name: c4}]"}) {
    Json patch;
    Ensure(patch, {"spec", "containers"}) = ParseYaml(items);
    const auto patched = [&](int length) {
      JsonArray containers;
      for (int i = 0; i < length; ++i) containers.push_back(JsonObject{{"name", "c" + std::to_string(i)}});
      Json pod;
      Ensure(pod, {"spec", "containers"}) = containers;
      JsonArray result = ArrayAt(StrategicMergePatch(BuiltIn("Pod"), pod, patch), {"spec", "containers"});
      result.resize(result.size() - (length - 5));
      return result;
    };
    EXPECT_EQ(patched(300), patched(5)) << items;
  }
}

TEST(Equal, AgreesWithTheOperatorAndAllocatesNothing) {
  std::vector<Json> values;
  for (const std::string_view text :
       {"null", "1", "'1'", "[]", "{}", "[1, 2]", "[2, 1]", "{a: 1, b: [{c: 2}]}", "{b: [{c: 2}], a: 1}",
        "{a: 1, b: [{c: 3}]}", "{a: 1}", "{b: 1}"})
    values.push_back(ParseYaml(text));
  for (const Json& a : values) {
    // A copy of a part would allocate from the value's own storage, which is full.
    std::array<unsigned char, 1024> buffer{};
    boost::json::static_resource storage(buffer.data(), buffer.size());
    const Json bounded(a, &storage);
    EXPECT_THROW(for (;;) std::ignore = storage.allocate(1, 1), std::bad_alloc);
    for (const Json& b : values) EXPECT_EQ(Equal(bounded, b), a == b);
  }
}

}  // namespace
}  // namespace kubefed::api
