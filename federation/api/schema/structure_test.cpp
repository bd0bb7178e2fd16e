#include "federation/api/schema/structure.h"

#include <gmock/gmock.h>

#include "federation/api/schema/definition.h"
#include "federation/api/schema/schema.h"
#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Status Check(const Kind& kind, std::string_view text, const StructureOptions& options = {}) {
  Json object = ParseYaml(text);
  return FailureOf([&] { return CheckStructure(kind, object, options); });
}

TEST(BuiltInKinds, HaveWholeSchemasWithFieldNumbers) {
  ASSERT_EQ(BuiltInKinds().size(), 59);
  for (const KindPtr& kind : BuiltInKinds()) {
    EXPECT_TRUE(kind->schema->Root().Of("metadata").Find("labels")) << kind->name;
    JsonObject definitions;
    kind->schema->Collect(definitions);
    for (const auto& entry : definitions) {
      if (entry.key() == "federation.v1beta1.Cluster") continue;
      EXPECT_FALSE(BuiltInDefinition(entry.key()).empty()) << entry.key();
      const Schema schema(entry.key());
      for (const Field& field : schema.Root().fields)
        EXPECT_TRUE(field.number > 0 || field.name == "kind" || field.name == "apiVersion")
            << entry.key() << field.name;
    }
  }
}

TEST(Structure, RefusesWhatGoCannotDecodeWithoutQuotingIt) {
  struct Case {
    std::string_view kind;
    std::string_view object;
    std::string_view field;
  };
  const Case cases[] = {
      {"Secret", "{data: {a: 'hunter2!'}}", "data.a"},
      {"Secret", "{stringData: [hunter2]}", "stringData"},
      {"ConfigMap", "{metadata: {labels: {a: true}}}", "metadata.labels.a"},
      {"ConfigMap", "{metadata: {creationTimestamp: hunter2}}", "metadata.creationTimestamp"},
      {"Deployment", "{spec: {replicas: 2147483648}}", "spec.replicas"},
      {"Service", "{spec: {ports: [{}, {targetPort: 1.5}]}}", "spec.ports[1].targetPort"},
      {"ResourceQuota", "{spec: {hard: {cpu: 1, memory: 1GB}}}", "spec.hard.memory"},
      {"Cluster", "{spec: {paused: hunter2}}", "spec.paused"},
  };
  for (const Case& c : cases) {
    const Status status = Check(BuiltIn(c.kind), c.object);
    EXPECT_EQ(status.code, 400) << c.object;
    EXPECT_THAT(status.message, HasSubstr(": " + std::string(c.field) + ": "));
    EXPECT_THAT(status.message, Not(HasSubstr("hunter2")));
    EXPECT_EQ(Check(BuiltIn(c.kind), c.object, {.patched = true}).code, 422);
  }
  EXPECT_EQ(Check(BuiltIn("ResourceQuota"),
                  "{spec: {hard: {a: 1.5Gi, b: 100m, c: '1e3', d: '+.5', e: 0.5, f: 2E}}}")
                .code,
            0);
}

TEST(Structure, TreatsUnknownFieldsAsAsked) {
  constexpr std::string_view kText = "{spec: {rules: [{hots: a, host: b}]}, extra: null}";
  Json object = ParseYaml(kText);
  EXPECT_THAT(CheckStructure(BuiltIn("Ingress"), object, {.duplicates = {"spec"}}),
              ElementsAre(R"(duplicate field "spec")", R"(unknown field "extra")",
                          R"(unknown field "spec.rules[0].hots")"));
  EXPECT_EQ(object, ParseYaml("{spec: {rules: [{host: b}]}}"));
  EXPECT_EQ(Check(BuiltIn("Ingress"), kText, {.validation = FieldValidation::kStrict}).code, 400);
  object = ParseYaml(kText);
  EXPECT_THAT(CheckStructure(BuiltIn("Ingress"), object, {.validation = FieldValidation::kIgnore}),
              IsEmpty());
}

TEST(Structure, DropsNullsAndEmptyCollectionsButKeepsDeclaredZeros) {
  Json pod = ParseYaml(
      "{metadata: {labels: {a: null}, annotations: {}, creationTimestamp: null},"
      " spec: {hostNetwork: false, tolerations: [], volumes: [{emptyDir: {}}]}}");
  CheckStructure(BuiltIn("Pod"), pod);
  EXPECT_EQ(
      pod, ParseYaml("{metadata: {labels: {a: ''}}, spec: {hostNetwork: false, volumes: [{emptyDir: {}}]}}"));

  Json widget = ParseYaml("{spec: {size: null, note: null, steps: [], extra: {a: null, b: {c: 1}}}}");
  CheckStructure(*Widget(), widget);
  EXPECT_EQ(widget, ParseYaml("{spec: {note: null, steps: [], extra: {a: null, b: {c: 1}}}}"));
}

TEST(Structure, HoldsCustomResourcesToTheirSchema) {
  struct Case {
    std::string spec;
    std::string_view field;
    std::string_view reason;
  };
  const Case cases[] = {
      {"{size: big}", "spec.size", "FieldValueTypeInvalid"},
      {"{size: 10}", "spec.size", "FieldValueInvalid"},
      {"{size: -1}", "spec.size", "FieldValueInvalid"},
      {"{colour: blue}", "spec.colour", "FieldValueNotSupported"},
      {"{note: toolong}", "spec.note", "FieldValueTooLong"},
      {"{port: true}", "spec.port", "FieldValueTypeInvalid"},
      {"{steps: [null]}", "spec.steps[0]", "FieldValueTypeInvalid"},
      {"{tags: [a, b, c, d]}", "spec.tags", "FieldValueTooMany"},
      {"{tags: [a, a]}", "spec.tags[1]", "FieldValueDuplicate"},
      {"{parts: [{weight: 1}]}", "spec.parts[0].name", "FieldValueRequired"},
  };
  for (const Case& c : cases) {
    const Status status = Check(*Widget(), "spec: " + c.spec);
    ASSERT_EQ(status.causes.size(), 1) << c.spec;
    EXPECT_EQ(status.causes[0].field, c.field);
    EXPECT_EQ(status.causes[0].reason, c.reason);
  }
  EXPECT_EQ(Check(*Widget(), "spec: {size: 9, note: ééééé, port: http, colour: red}").code, 0);
}

TEST(Structure, ExcusesWhatWasStoredBeforeTheSchemaTightened) {
  const Json stored = ParseYaml("spec: {size: 20}");
  EXPECT_EQ(Check(*Widget(), "spec: {size: 20, colour: red}", {.before = &stored}).code, 0);
  EXPECT_EQ(Check(*Widget(), "spec: {size: 21}", {.before = &stored}).code, 422);
}

TEST(Structure, LimitsNesting) {
  const auto nested = [](size_t depth) {
    return R"({"spec":{"extra":{"a":)" + std::string(depth - 3, '[') + std::string(depth - 3, ']') + "}}}";
  };
  EXPECT_EQ(Check(*Widget(), nested(kMaxNesting)).code, 0);
  EXPECT_EQ(Check(*Widget(), nested(kMaxNesting + 1)).code, 400);
}

TEST(Definition, NamesWhatIsWrong) {
  const Json good = ParseYaml(kWidgetDefinition);
  EXPECT_THAT(CheckDefinition(good), IsEmpty());
  const std::string spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
  const std::pair<std::string, std::string_view> cases[] = {
      {"/metadata/name", "metadata.name"},
      {"/spec/scope", "spec.scope"},
      {"/spec/names/kind", "spec.names.kind"},
      {"/spec/versions/0/storage", "spec.versions"},
      {"/spec/versions/0/subresources/scale/specReplicasPath", "specReplicasPath"},
      {spec + "/size/type", "properties[spec].properties[size].type"},
      {spec + "/parts/x-kubernetes-list-map-keys/0", "properties[parts].x-kubernetes-list-map-keys"},
  };
  for (const auto& [pointer, field] : cases) {
    Json bad = good;
    bad.at_pointer(pointer) = "?";
    EXPECT_THAT(CheckDefinition(bad),
                ElementsAre(testing::Field(&Cause::field, testing::EndsWith(std::string(field)))));
  }
}

TEST(Definition, OrdersVersionsAsKubernetesDoes) {
  const std::vector<std::string_view> want = {"v10",     "v2",       "v1", "v2beta1", "v1beta2",
                                              "v1beta1", "v3alpha1", "a",  "v1x"};
  std::vector<std::string_view> versions(want.rbegin(), want.rend());
  std::ranges::sort(versions, VersionPrecedes);
  EXPECT_EQ(versions, want);
}

}  // namespace
}  // namespace kubefed::api
