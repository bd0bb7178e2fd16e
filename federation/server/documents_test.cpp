#include <gmock/gmock.h>

#include "federation/api/schema/schema.h"
#include "federation/api/schema/testing.h"
#include "federation/server/discovery/discovery.h"
#include "federation/server/discovery/openapi.h"
#include "federation/server/tables/json_path.h"
#include "federation/server/tables/table.h"
#include "federation/server/tables/table_columns.h"

namespace kubefed::server {
namespace {

using api::Json;
using api::ParseYaml;

std::vector<api::KindPtr> AllKinds() {
  std::vector<api::KindPtr> kinds = api::BuiltInKinds();
  kinds.push_back(api::Widget());
  return kinds;
}

Json Selected(const Json& root, std::string_view path) {
  api::JsonArray values;
  for (const Json* value : SelectPath(root, path)) values.push_back(*value);
  return values;
}

TEST(JsonPath, SelectsWhatPrinterColumnsAskFor) {
  const Json root = ParseYaml("{a: [{k: p, v: 1}, {k: q, v: 2}], x.z: 3}");
  const std::pair<std::string_view, std::string_view> cases[] = {{".a[0].v", "[1]"},
                                                                 {".a[-1].v", "[2]"},
                                                                 {".a[*].k", "[p, q]"},
                                                                 {R"(.a[?(@.k == "q")].v)", "[2]"},
                                                                 {".a[?(@.v!=2)].k", "[p]"},
                                                                 {R"(.x\.z)", "[3]"},
                                                                 {".['x.z']", "[3]"},
                                                                 {".a[5]", "[]"},
                                                                 {".a[", "[]"},
                                                                 {".b.c", "[]"}};
  for (const auto& [path, want] : cases) EXPECT_EQ(Selected(root, path), ParseYaml(want)) << path;
}

TEST(Discovery, BothFormsListTheSameResources) {
  const auto kinds = AllKinds();
  size_t versions = 0;
  for (const std::string root : {"/api", "/apis"}) {
    const Json groups = AggregatedDiscovery(kinds, root);
    for (const Json& group : api::ArrayAt(groups, {"items"})) {
      const std::string name(api::StringAt(group, {"metadata", "name"}));
      const std::string prefix = name.empty() ? "/api/" : "/apis/" + name + "/";
      for (const Json& version : api::ArrayAt(group, {"versions"})) {
        const Json legacy =
            LegacyDiscovery(kinds, prefix + std::string(api::StringAt(version, {"version"}))).value();
        EXPECT_EQ(Selected(legacy, R"(.resources[?(@.singularName!="")].name)"),
                  Selected(version, ".resources[*].resource"));
        ++versions;
      }
    }
  }
  EXPECT_GT(versions, 20);
  EXPECT_FALSE(LegacyDiscovery(kinds, "/apis/apps/v2"));
}

TEST(Discovery, NamesVersionsSubresourcesAndVerbs) {
  const auto at = [kinds = AllKinds()](std::string_view url, std::string_view path) {
    return Selected(LegacyDiscovery(kinds, url).value(), path);
  };
  EXPECT_EQ(at("/apis/autoscaling", ".versions[*].version"), ParseYaml("[v2, v1]"));
  EXPECT_EQ(at("/apis/example.com/v1", ".resources[*].kind"), ParseYaml("[Widget, Scale, Widget]"));
  EXPECT_EQ(at("/api/v1", ".resources[?(@.name==namespaces)].verbs[*]"),
            ParseYaml("[create, delete, get, list, patch, update, watch]"));
}

TEST(OpenApi, EveryDocumentIsWholeAndIndexedByItsHash) {
  const auto kinds = AllKinds();
  const Json index = OpenApiIndex(kinds);
  ASSERT_GT(api::ObjectAt(index, {"paths"}).size(), 20);
  for (const auto& entry : api::ObjectAt(index, {"paths"})) {
    EXPECT_TRUE(
        api::StringAt(entry.value(), {"serverRelativeURL"}).ends_with("=" + OpenApiHash(kinds, entry.key())));
    const Json document = OpenApiDocument(kinds, entry.key()).value();
    const std::string text = api::Serialize(document);
    for (const std::string_view name : api::ReferencesIn(text))
      EXPECT_TRUE(api::Find(document, {"components", "schemas", name})) << name;
  }
  EXPECT_FALSE(OpenApiDocument(kinds, "apis/none/v1"));
}

TEST(OpenApi, TheHashFollowsTheSchema) {
  Json definition = ParseYaml(api::kWidgetDefinition);
  const auto hash = [&] { return OpenApiHash(api::KindsOfDefinition(definition), "apis/example.com/v1"); };
  const std::string before = hash();
  EXPECT_EQ(hash(), before);
  definition.at_pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/maximum") =
      10;
  EXPECT_NE(hash(), before);
}

TEST(Table, ShowsTheUsualColumns) {
  struct Case {
    const api::Kind& kind;
    std::string_view object;
    std::string_view cells;
  };
  const Case cases[] = {
      {api::BuiltIn("Secret"), "{type: Opaque, data: {a: '', b: ''}}", "[x, Opaque, 2, 90s]"},
      {api::BuiltIn("Ingress"),
       "{spec: {tls: [{}], rules: [{host: a}, {host: b}]}, status: {loadBalancer: {ingress: [{ip: "
       "192.0.2.1}, {hostname: h}]}}}",
       "[x, <none>, 'a,b', '192.0.2.1,h', '80, 443', 90s]"},
      {api::BuiltIn("Service"),
       "{spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30080}], selector: {a: b}}}",
       "[x, LoadBalancer, <none>, <pending>, '80:30080/TCP', 90s, a=b]"},
      {api::BuiltIn("Deployment"), "{spec: {replicas: 3}, status: {readyReplicas: 2, updatedReplicas: 3}}",
       "[x, 2/3, 3, 0, 90s, '', '', <none>]"},
      {api::BuiltIn("Cluster"),
       "{spec: {paused: true}, status: {version: v1.34.3, region: eu, conditions: [{type: Ready, status: "
       "'True'}]}}",
       "[x, 'True,Paused', v1.34.3, eu, 90s, 0, '', '']"},
      {api::BuiltIn("Event"),
       "{type: Normal, reason: Sent, message: hello, involvedObject: {kind: Secret, name: s}}",
       "[90s, Normal, Sent, secret/s, hello, x]"},
      {*api::Widget(), "{spec: {size: 3, parts: [{name: b}, {name: a, weight: 1.5}]}}", "[x, 3, '1.5']"},
      {*api::Widget(), "{spec: {size: big}}", "[x, null, null]"},
  };
  const base::WallTime now = base::ParseTime("2027-01-01T00:01:30Z").value();
  for (const Case& c : cases) {
    Json object = ParseYaml(c.object);
    api::Ensure(object, {"metadata"}) = ParseYaml("{name: x, creationTimestamp: '2027-01-01T00:00:00Z'}");
    const Json row = TableRow(c.kind, object, RowObject::kMetadata, now);
    EXPECT_EQ(row.at("cells"), ParseYaml(c.cells)) << c.kind.name;
    EXPECT_EQ(api::ArrayAt(row, {"cells"}).size(),
              api::ArrayAt(EmptyTable(c.kind), {"columnDefinitions"}).size());
    EXPECT_EQ(Selected(row, ".object.*").as_array().size(), 3) << "only the metadata goes along";
  }
}

TEST(Table, WritesAgesAsKubectlDoes) {
  const std::pair<int, std::string_view> cases[] = {
      {-1, "0s"},       {119, "119s"},     {125, "2m5s"},   {605, "10m"},        {10'860, "3h1m"},
      {172'799, "47h"}, {176'400, "2d1h"}, {700'000, "8d"}, {63'158'400, "2y1d"}};
  for (const auto& [seconds, want] : cases) EXPECT_EQ(FormatAge(std::chrono::seconds(seconds)), want);
}

}  // namespace
}  // namespace kubefed::server
