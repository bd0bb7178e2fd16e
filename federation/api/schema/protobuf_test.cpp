#include "federation/api/schema/protobuf.h"

#include <gmock/gmock.h>
#include <protozero/pbf_writer.hpp>

#include "federation/api/schema/testing.h"

namespace kubefed::api {
namespace {

std::string Text(uint32_t number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes);
  return field;
}

std::string Number(uint32_t number, int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

std::string Body(const std::string& api_version, const std::string& kind, const std::string& message) {
  return std::string("k8s\0", 4) + Text(1, Text(1, api_version) + Text(2, kind)) + Text(2, message);
}

TEST(Protobuf, DecodesEachShapeOfField) {
  struct Case {
    std::string api_version;
    std::string kind;
    std::string message;
    std::string_view want;
  };
  const Case cases[] = {
      {"v1", "Secret",
       Text(1, Text(1, "s") + Text(2, "") + Number(7, 0) + Text(8, "")) +
           Text(2, Text(1, "k") + Text(2, "\xFF")) + Text(3, "") + Number(5, 0),
       "{metadata: {name: s}, data: {k: /w==}, immutable: false}"},
      {"v1", "Service",
       Text(2, Text(1, Number(3, 80) + Text(4, Number(1, 0) + Number(2, 0))) +
                   Text(1, Number(3, 81) + Text(4, Number(1, 1) + Text(3, "web")))) +
           Text(3, Text(1, "")),
       "{spec: {ports: [{port: 80}, {port: 81, targetPort: web}]}}"},
      {"v1", "Pod",
       Text(2, Text(1, Text(1, "v") + Text(2, Text(2, Text(2, Text(1, "1Gi"))))) +
                   Text(1, Text(1, "w") + Text(2, Text(2, "")))),
       "{spec: {volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}, {name: w, emptyDir: {}}]}}"},
      {"coordination.k8s.io/v1", "Lease",
       Text(2, Number(2, -1) + Text(3, Number(1, 86'400) + Number(2, 5000))),
       "{spec: {leaseDurationSeconds: -1, acquireTime: '1970-01-02T00:00:00.000005Z'}}"},
      {"apps/v1", "DeleteOptions", Text(2, Text(1, "u")) + Text(4, "Orphan") + Text(5, "All"),
       "{preconditions: {uid: u}, propagationPolicy: Orphan, dryRun: [All]}"},
      {"apps/v1", "ControllerRevision", Text(2, Text(1, R"({"a":1})")) + Number(3, 0),
       "{data: {a: 1}, revision: 0}"},
      {"authorization.k8s.io/v1", "SubjectAccessReview",
       Text(2, Text(5, Text(1, "k") + Text(2, Text(1, "a") + Text(1, "b")))), "{spec: {extra: {k: [a, b]}}}"},
      {"apiextensions.k8s.io/v1", "CustomResourceDefinition",
       Text(2, Text(7, Text(4, Text(1, Text(24, Text(1, Text(5, "string"))) + Text(30, Number(1, 1)))))),
       "{spec: {versions: [{schema: {openAPIV3Schema: {items: {type: string}, additionalProperties: "
       "true}}}]}}"},
  };
  for (const Case& c : cases) {
    Json want = ParseYaml(c.want);
    want.as_object().insert({{"apiVersion", c.api_version}, {"kind", c.kind}});
    EXPECT_EQ(DecodeProtobuf(Body(c.api_version, c.kind, c.message)), want);
  }
}

TEST(Protobuf, NamesUnknownFieldsOnlyIfTheyAreSet) {
  std::vector<std::string> unknown;
  static_cast<void>(
      DecodeProtobuf(Body("v1", "Secret", Text(90, "") + Number(91, 0) + Text(1000, "new")), &unknown));
  EXPECT_THAT(unknown, testing::ElementsAre("Secret.#1000"));
}

TEST(Protobuf, RefusesBadBodies) {
  const std::string good = Body("v1", "Secret", Text(3, "Opaque"));
  std::string deep;
  for (int i = 0; i < 1000; ++i) deep = Text(28, deep);
  const std::string cases[] = {
      "{}", good.substr(0, good.size() - 1), Body("v1", "Secret", Number(3, 1)),
      Body("v1", "Secret", Text(1, Text(8, Number(1, INT64_MAX)))),
      Body("apiextensions.k8s.io/v1", "CustomResourceDefinition", Text(2, Text(7, Text(4, Text(1, deep)))))};
  for (const std::string& body : cases) EXPECT_EQ(FailureOf([&] { return DecodeProtobuf(body); }).code, 400);
  EXPECT_EQ(FailureOf([] { return DecodeProtobuf(Body("example.com/v1", "Widget", "")); }).code, 415);
}

}  // namespace
}  // namespace kubefed::api
