#include "federation/api/patch/apply.h"

#include <random>

#include <gmock/gmock.h>

#include "federation/api/patch/managed_fields.h"
#include "federation/api/patch/patch.h"
#include "federation/api/schema/names.h"
#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// One object, written by several managers, a second apart.
class Shared {
 public:
  explicit Shared(const Kind& kind) : kind_(kind) {}

  Status ApplyAs(const std::string& manager, const Json& config, bool force = false) {
    return FailureOf([&] { return object = Apply(kind_, Live(), config, Manager(manager), force); });
  }
  Status Applies(const std::string& manager, std::string_view config, bool force = false) {
    return ApplyAs(manager, ParseYaml(config), force);
  }
  void Patches(const std::string& manager, std::string_view patch) {
    Json updated = MergePatch(object, ParseYaml(patch));
    RecordUpdate(kind_, Live(), updated, Manager(manager));
    object = updated;
  }
  [[nodiscard]] std::vector<std::string> OwnedBy(std::string_view manager) const {
    for (const ManagedFields& entry : ReadManagedFields(object)) {
      if (entry.manager == manager) return entry.fields.Paths();
    }
    return {};
  }

  Json object;

 private:
  [[nodiscard]] const Json* Live() const { return object.is_null() ? nullptr : &object; }
  FieldManager Manager(const std::string& name) {
    return {name, name == "reporter" ? "status" : "",
            "2027-01-01T00:00:" + std::to_string(10 + seconds_++ % 50) + "Z"};
  }

  const Kind& kind_;
  int seconds_ = 0;
};

TEST(Apply, PrunesOnlyWhatNobodyElseOwns) {
  Shared map(BuiltIn("ConfigMap"));
  map.Applies("a", "{metadata: {name: m, labels: {l: v}}, data: {mine: '1', both: '2'}}");
  map.Applies("b", "{data: {both: '2'}}");
  map.Applies("a", "{metadata: {name: m}}");
  EXPECT_EQ(map.object.at("data"), ParseYaml("{both: '2'}"));
  EXPECT_FALSE(Find(map.object, {"metadata", "labels"}));
  EXPECT_EQ(StringAt(map.object, {"metadata", "name"}), "m");
  EXPECT_THAT(map.OwnedBy("a"), IsEmpty());
}

TEST(Apply, NamesManagerAndFieldInAConflict) {
  Shared service(BuiltIn("Service"));
  service.Patches("editor", "{spec: {ports: [{port: 80, name: a}]}}");
  const Status status = service.Applies("helm", "{spec: {ports: [{port: 80, name: b}]}}");
  EXPECT_EQ(status.code, 409);
  EXPECT_EQ(
      status.message,
      R"(Apply failed with 1 conflict: conflict with "editor" using v1: .spec.ports[port=80,protocol="TCP"].name)");
  EXPECT_EQ(service.Applies("helm", "{spec: {ports: [{port: 80, name: b}]}}", true).code, 0);
  EXPECT_THAT(service.OwnedBy("editor"), ElementsAre(".spec.ports", R"(.spec.ports[port=80,protocol="TCP"])",
                                                     R"(.spec.ports[port=80,protocol="TCP"].port)"));
}

TEST(Apply, KeepsOthersItemsInPlaceAndTakesItsOwnOrder) {
  Shared widget(*Widget());
  widget.Applies("a", "{spec: {parts: [{name: p}, {name: q}]}}");
  widget.Applies("b", "{spec: {parts: [{name: r}]}}");
  widget.Applies("a", "{spec: {parts: [{name: s}, {name: q}, {name: p}]}}");
  EXPECT_EQ(widget.object.at("spec"), ParseYaml("{parts: [{name: s}, {name: q}, {name: r}, {name: p}]}"));
}

TEST(Apply, RefusesAConfigurationThatDoesNotFit) {
  for (const std::string_view config :
       {"{spec: {sise: 1}}", "{spec: {size: big}}", "{spec: {parts: [{name: a}, {name: a}]}}",
        "{spec: {parts: [{weight: 1}]}}", "{metadata: {managedFields: []}}"})
    EXPECT_EQ(Shared(*Widget()).Applies("a", config).code, 400) << config;
}

TEST(Apply, KubectlTakesOverFromItsClientSideApply) {
  Shared map(BuiltIn("ConfigMap"));
  map.Patches("kubectl-client-side-apply", R"({data: {a: '1', b: '1'}, metadata: {annotations: {
      kubectl.kubernetes.io/last-applied-configuration: '{"data":{"a":"1","b":"1"}}'}}})");
  map.Patches("editor", "{data: {b: '2'}}");
  EXPECT_EQ(map.Applies("other", "{data: {a: '3'}}").code, 409);
  EXPECT_EQ(map.Applies("kubectl", "{data: {a: '3', b: '3'}}").causes.size(), 1);
  EXPECT_EQ(map.Applies("kubectl", "{data: {a: '3'}}").code, 0);
  EXPECT_EQ(StringAt(map.object, {"metadata", "annotations", kLastApplied}), "{\"data\":{\"a\":\"3\"}}\n");
}

TEST(RecordUpdate, GivesEachSubresourceItsOwnPart) {
  Shared widget(*Widget());
  widget.Patches("a", "{spec: {size: 1}, status: {size: 0}}");
  widget.Patches("reporter", "{status: {size: 1}, metadata: {labels: {a: b}}}");
  EXPECT_THAT(widget.OwnedBy("a"), ElementsAre(".spec", ".spec.size"));
  EXPECT_THAT(widget.OwnedBy("reporter"), ElementsAre(".status.size"));
}

TEST(RecordUpdate, CapsTheEntriesAndLetsAClientClearThem) {
  Shared map(BuiltIn("ConfigMap"));
  for (char name = 'a'; name < 'm'; ++name) map.Patches({name}, std::string("data: {") + name + ": v}");
  EXPECT_EQ(ReadManagedFields(map.object).size(), 10);
  EXPECT_THAT(map.OwnedBy("ancient-changes"), ElementsAre(".data", ".data.a", ".data.b", ".data.c"));
  map.Patches("a", "{metadata: {managedFields: [{}]}}");
  EXPECT_THAT(ReadManagedFields(map.object), IsEmpty());
  EXPECT_THAT(map.Applies("a", "{data: {a: w}}").message, testing::HasSubstr("before-first-apply"));
}

TEST(Apply, LimitsTheNumberOfManagers) {
  Shared map(BuiltIn("ConfigMap"));
  for (int i = 0; i < 128; ++i) ASSERT_EQ(map.Applies(std::to_string(i), "{data: {a: b}}").code, 0);
  EXPECT_EQ(map.Applies("one more", "{data: {a: b}}").code, 413);
  EXPECT_EQ(map.Applies("0", "{data: {a: b, c: d}}").code, 0);
}

TEST(AppliedFields, AreWhatAServerRecords) {
  const Json config =
      ParseYaml(R"({apiVersion: v1, kind: Pod, metadata: {name: p, finalizers: [f]}, status: {phase: x},
      spec: {nodeSelector: {a: b}, containers: [{name: c, resources: {}, ports: [{containerPort: 1}]}]}})");
  const FieldSet fields = AppliedFields(BuiltIn("Pod"), config);
  EXPECT_EQ(fields, FieldSet::FromFieldsV1(ParseYaml(R"({f:metadata: {f:finalizers: {'v:"f"': {}}},
      f:spec: {f:nodeSelector: {}, f:containers: {'k:{"name": "\u0063"}': {.: {}, f:name: {}, f:resources: {},
        f:ports: {'k:{"protocol":"TCP","containerPort":1}': {.: {}, f:containerPort: {}}}}}}})")));
  Json rest = config;
  RemoveFields(BuiltIn("Pod"), rest, fields);
  EXPECT_EQ(rest.at("spec"), ParseYaml("{containers: []}"));
}

Json RandomWidget(std::mt19937& random) {
  constexpr std::string_view kPieces[] = {"{size: 1}",
                                          "{size: 2}",
                                          "{tags: [a, b]}",
                                          "{tags: [c, a]}",
                                          "{steps: [1]}",
                                          "{steps: [2]}",
                                          "{settings: {a: '1'}}",
                                          "{settings: {b: '2'}}",
                                          "{owner: {team: t}}",
                                          "{owner: {room: r}}",
                                          "{extra: {a: {b: 1}}}",
                                          "{extra: {a: {c: 1}}}",
                                          "{parts: [{name: a, weight: 1}]}",
                                          "{parts: [{name: b}, {name: a, spare: true}]}"};
  Json spec = ParseYaml("{colour: red}");
  for (size_t n = random() % 5; n > 0; --n)
    spec = MergePatch(spec, ParseYaml(kPieces[random() % std::size(kPieces)]));
  return JsonObject{{"metadata", JsonObject{{"name", "w"}}}, {"spec", spec}};
}

TEST(Apply, KeepsItsPromisesInAnyHistory) {
  std::mt19937 random(1);
  Shared widget(*Widget());
  for (int step = 0; step < 1000; ++step) {
    const std::string manager(1, "abc"[random() % 3]);
    const Json config = RandomWidget(random);
    const bool force = random() % 2 == 0;
    const int code = widget.ApplyAs(manager, config, force).code;
    ASSERT_TRUE(code == 0 || (code == 409 && !force));
    if (code != 0) continue;
    const Json applied = widget.object;
    ASSERT_EQ(MergeApplied(*Widget(), applied, config), applied) << "the configuration holds";
    ASSERT_EQ(widget.OwnedBy(manager), AppliedFields(*Widget(), config).Paths());
    ASSERT_EQ(widget.ApplyAs(manager, config).code, 0);
    ASSERT_EQ(widget.object, applied) << "a second apply changes nothing";
  }
  for (const std::string manager : {"a", "b", "c"}) widget.Applies(manager, "{metadata: {name: w}}");
  EXPECT_EQ(widget.object, ParseYaml("{metadata: {name: w}}")) << "what everyone has dropped is gone";
}

TEST(FieldSet, IsASet) {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const FieldSet a = AppliedFields(*Widget(), RandomWidget(random));
    const FieldSet b = AppliedFields(*Widget(), RandomWidget(random));
    ASSERT_EQ(FieldSet::FromFieldsV1(a.ToFieldsV1()), a);
    ASSERT_EQ(Union(Difference(a, b), Intersection(a, b)), a);
    ASSERT_TRUE(Intersection(Difference(a, b), b).Empty());
    ASSERT_EQ(Union(a, b).Paths().size() + Intersection(a, b).Paths().size(),
              a.Paths().size() + b.Paths().size());
  }
  FieldSet set;
  set.Insert({"f:a", "f:b"});
  EXPECT_TRUE(set.Contains({"f:a", "f:b"}) && !set.Contains({"f:a"}));
  set.Erase({"f:a", "f:b"});
  EXPECT_TRUE(set.Empty());
}

}  // namespace
}  // namespace kubefed::api
