#include "federation/base/crypto.h"
#include "federation/registry/kind_table.h"
#include "federation/server/testing.h"

namespace kubefed::server {
namespace {

using testing::HasSubstr;
using testing::Not;

class Writes : public ApiTest {};

std::string Map(std::string_view metadata = "", std::string_view rest = "") {
  return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, {}}}, {}}}", metadata, rest);
}

TEST_F(Writes, EveryBuiltInKindIsListed) {
  for (const api::KindPtr& kind : api::BuiltInKinds()) {
    const Reply list =
        Get(fmt::format("/{}/{}/{}", kind->group.empty() ? "api" : "apis", kind->ApiVersion(), kind->plural));
    EXPECT_EQ(list.Text({"kind"}), kind->name + "List") << list;
  }
}

TEST_F(Writes, SurviveARestartUnchanged) {
  const Reply made = Post(kMaps, Map(R"(labels: {a: b}, annotations: {x: '"}\{'})", "data: {k: v}"));
  ASSERT_THAT(made, Is(201));
  Restart();
  EXPECT_EQ(Get(kMaps + "/a").body, made.body);
  EXPECT_EQ(Get(kMaps).Version(), made.Version());
}

TEST_F(Writes, RefuseWhatIsWrong) {
  Make(kMaps, "a");
  EXPECT_THAT(Post(kMaps, Map()), Is(409, "already exists"));
  EXPECT_THAT(Post("/api/v1/namespaces/none/configmaps", Map()), Is(404, R"(namespaces "none" not found)"));
  EXPECT_THAT(Post(kSecrets, Map()), Is(400, "kind"));
  EXPECT_THAT(Post(kMaps, Map("namespace: other")), Is(400, "namespace"));
  EXPECT_THAT(Post(kMaps, "{}"), Is(422, "name or generateName"));
  EXPECT_THAT(Post(kMaps, "metadata: {name: a/b}"), Is(422, "metadata.name"));
  EXPECT_THAT(Post(kMaps, "[]"), Is(400));
  EXPECT_THAT(Post(kMaps, "metadata: 3"), Is(400));
  EXPECT_THAT(Put(kMaps + "/b", Map()), Is(404));
  EXPECT_THAT(Put(kMaps + "/a", Map("resourceVersion: '1'")), Is(409, "has been modified"));
  EXPECT_THAT(Put(kMaps + "/a", Map("uid: other")), Is(409));
  EXPECT_THAT(Patch(kMaps + "/a", "metadata: {name: b}"), Is(400));
  EXPECT_THAT(Patch(kMaps + "/a", "metadata: {labels: {'a b': c}}"), Is(422, "metadata.labels"));
  EXPECT_THAT(Patch(kMaps + "/a", "{}", "other"), Is(415));
  EXPECT_THAT(Post("/api/v1/configmaps", Map()), Is(405));
  EXPECT_THAT(Delete(kNamespaces), Is(405));
  EXPECT_THAT(Get(kMaps + "/a/status"), Is(404));
  EXPECT_THAT(Get("/api/v1/namespaces/default/pods/p/log"), Is(400, "ask the member"));
  EXPECT_THAT(Send({.target = kMaps, .accept = "application/vnd.kubernetes.protobuf"}), Is(406));
}

TEST_F(Writes, UnknownFieldsAreRefusedOrWarnedOf) {
  EXPECT_THAT(Post(kMaps + "?fieldValidation=Strict", Map("", "dat: {}")), Is(400, "dat"));
  EXPECT_THAT(Post(kMaps, Map("", "dat: {}")).warnings, HasSubstr(R"(unknown field \"dat\")"));
}

TEST_F(Writes, ThatChangeNothingCommitNothing) {
  const std::string secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}";
  const Reply made = Apply(kSecrets + "/s", secret);
  EXPECT_EQ(made.At({"data"}), R"({"k":"dg=="})");
  EXPECT_EQ(made.At({"stringData"}), "");
  clock.Advance(std::chrono::minutes(1));
  EXPECT_EQ(Apply(kSecrets + "/s", secret).body, made.body);
  EXPECT_EQ(Put(kSecrets + "/s", api::Serialize(made.body)).body, made.body);
  EXPECT_THAT(Post(kMaps + "?dryRun=All", Map()), Is(201));
  EXPECT_EQ(Patch(kSecrets + "/s?dryRun=All", "data: {k: eA==}").Text({"data", "k"}), "eA==");
  EXPECT_THAT(Delete(kSecrets + "/s", "dryRun: [All]"), Is(200));
  EXPECT_EQ(Get(kMaps).Version(), made.Version());
}

TEST_F(Writes, ApplyTakesPreconditionsFromItsMetadata) {
  EXPECT_THAT(Apply(kMaps + "/a", Map("uid: u")), Is(409));
  const Reply made = Apply(kMaps + "/a", Map("resourceVersion: '1'", "data: {k: v}"));
  EXPECT_THAT(made, Is(201));
  EXPECT_THAT(Apply(kMaps + "/a", Map("resourceVersion: '1'")), Is(409));
  EXPECT_THAT(Apply(kMaps + "/a", Map("uid: u")), Is(422));
  EXPECT_THAT(Apply(kMaps + "/a", Map("", "data: {k: w}"), "other"), Is(409, ".data.k"));
  const Reply pruned = Apply(kMaps + "/a", Map("uid: " + made.Text({"metadata", "uid"})));
  EXPECT_THAT(pruned, Is(200));
  EXPECT_EQ(pruned.At({"data", "k"}), "");
}

TEST_F(Writes, ThatRaceAreAllKeptUpToTheLimitInFlight) {
  Make(kMaps, "a");
  std::vector<base::Task<Response>> patches;
  patches.reserve(100);
  for (int i = 0; i < 100; ++i)
    patches.push_back(Start(PatchRequest(kMaps + "/a", fmt::format("data: {{k{}: v}}", i))));
  EXPECT_THAT(Post(kMaps, "metadata: {name: b}"), Is(429));
  EXPECT_THAT(Get(kMaps), Is(200));
  for (auto& patch : patches) EXPECT_THAT(Finish(std::move(patch)), Is(200));
  EXPECT_EQ(api::ObjectAt(Get(kMaps + "/a").body, {"data"}).size(), 100);
  Make(kMaps, "b");
}

TEST_F(Writes, StatusAndScaleTouchOnlyTheirOwnFields) {
  const std::string web = kDeployments + "/web";
  const Reply made =
      Post(kDeployments,
           "{metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}}, status: {replicas: 9}}");
  EXPECT_EQ(made.At({"spec", "replicas"}), "1");
  EXPECT_EQ(made.At({"status", "replicas"}), "");
  const Reply status =
      Patch(web + "/status", "{metadata: {labels: {x: z}}, spec: {replicas: 5}, status: {replicas: 2}}");
  EXPECT_EQ(status.At({"spec", "replicas"}), "1");
  EXPECT_EQ(status.At({"metadata", "labels"}), "");
  EXPECT_EQ(status.At({"metadata", "generation"}), "1");
  EXPECT_EQ(Patch(web + "/scale", "spec: {replicas: 3}").At({"status"}),
            R"({"replicas":2,"selector":"a=b"})");
  EXPECT_THAT(Put(web + "/scale", "{metadata: {resourceVersion: '1'}, spec: {replicas: 4}}"), Is(409));
  EXPECT_THAT(Patch(web + "/scale", "spec: {replicas: -1}"), Is(422));
  const Reply labelled = Patch(web, "{metadata: {labels: {x: z}}, status: {replicas: 7}}");
  EXPECT_EQ(labelled.At({"spec", "replicas"}), "3");
  EXPECT_EQ(labelled.At({"status", "replicas"}), "2");
  EXPECT_EQ(labelled.At({"metadata", "generation"}), "2");
  EXPECT_THAT(Apply(web + "/scale", "{apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 6}}"),
              Is(409, ".spec.replicas"));
}

TEST_F(Writes, ImmutableDataStays) {
  Post(kSecrets, "{metadata: {name: s}, immutable: true, stringData: {k: hunter2}}");
  for (const char* patch : {"stringData: {k: hunter3}", "immutable: false", "type: other"}) {
    const Reply reply = Patch(kSecrets + "/s", patch);
    EXPECT_THAT(reply, Is(422, "immutable"));
    EXPECT_THAT(reply.At({}), Not(HasSubstr("hunter")));
  }
}

TEST_F(Writes, NeverStoreWhatCouldNotBeReadBack) {
  Post(kDefinitions, kWidgetDefinition);
  const auto widget = [](const std::string& spec) {
    return R"({"metadata":{"name":"w"},"spec":)" + spec + "}";
  };
  std::string deep;
  for (size_t i = 0; i < api::kMaxNesting; ++i) deep.insert(0, R"({"a":)").append(i == 0 ? "1}" : "}");
  EXPECT_THAT(Post(kWidgets, widget(deep)), Is(400));
  EXPECT_THAT(Post(kWidgets, widget('"' + std::string(1600'000, 'x') + '"')), Is(413, "limit"));
  EXPECT_THAT(Post(kWidgets + "?fieldManager=%FF", widget("1")), Is(201));
  EXPECT_THAT(Apply("/apis/rbac.authorization.k8s.io/v1/clusterroles/%FF",
                    "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}"),
              Is(422));
  Restart();
  EXPECT_THAT(Get(kWidgets), Is(200));
}

TEST_F(Writes, FailOnAFullDiskWhileReadsGoOn) {
  Make(kMaps, "a");
  store.full = true;
  EXPECT_THAT(Delete(kMaps + "/a"), Is(507, "full"));
  Restart();
  EXPECT_THAT(Get(kMaps + "/a"), Is(200));
  store.full = false;
  EXPECT_THAT(Delete(kMaps + "/a"), Is(200));
}

TEST_F(Writes, ADefinitionIsServedAtOnceInEachVersion) {
  EXPECT_THAT(Get(kWidgets), Is(404));
  EXPECT_THAT(Post(kDefinitions, kWidgetDefinition).At({"status", "conditions"}), HasSubstr("Established"));
  EXPECT_THAT(Post(kWidgets, "metadata: {generateName: w-}").Text({"metadata", "name"}),
              testing::MatchesRegex("w-....."));
  EXPECT_THAT(Get("/apis/example.com/v2/widgets").At({"items"}),
              HasSubstr(R"([{"apiVersion":"example.com/v2")"));

  api::Json shadow = api::ParseYaml(kWidgetDefinition);
  shadow.at("metadata") = api::ParseYaml(
      "{name: ingresses.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}");
  api::Ensure(shadow, {"spec", "group"}) = "networking.k8s.io";
  api::Ensure(shadow, {"spec", "names", "plural"}) = "ingresses";
  EXPECT_THAT(Post(kDefinitions, api::Serialize(shadow)), Is(403, "built in"));
  api::Ensure(shadow, {"metadata", "name"}) = "ingresses.example.com";
  api::Ensure(shadow, {"spec", "group"}) = "example.com";
  EXPECT_THAT(Post(kDefinitions, api::Serialize(shadow)), Is(403, "already that of widgets.example.com"));
}

TEST_F(Writes, LabellingThroughAnotherVersionLosesNoField) {
  Post(kDefinitions, kWidgetDefinition);
  Patch(kDefinitions + "/widgets.example.com",
        "[{op: replace, path: /spec/versions/1/schema/openAPIV3Schema, value: {type: object}}]", "json");
  Post(kWidgets, "{metadata: {name: w}, spec: {size: 1}}");
  const Reply labelled =
      Patch("/apis/example.com/v2/namespaces/default/widgets/w", "metadata: {labels: {a: b}}");
  EXPECT_EQ(labelled.Text({"apiVersion"}), "example.com/v2");
  EXPECT_EQ(Get(kWidgets + "/w").At({"spec"}), R"({"size":1})");
  EXPECT_EQ(registry->Find({"widgets.example.com", "default", "w"})->api_version, "example.com/v1");
}

TEST_F(Writes, ADefinitionKeepsAVersionUntilItsObjectsHaveBeenMigrated) {
  const std::string definition = kDefinitions + "/widgets.example.com";
  const std::string in_v2 = "/apis/example.com/v2/namespaces/default/widgets/w";
  const std::string_view drop_v1 =
      "[{op: remove, path: /spec/versions/0}, {op: replace, path: /spec/versions/0/storage, value: true}]";
  Post(kDefinitions, kWidgetDefinition);
  Make(kWidgets, "w");
  EXPECT_THAT(Patch(definition, drop_v1, "json"),
              Is(422, "v1 must stay while the hub holds objects in it (1)"));
  const Reply migrated = Put(in_v2, api::Serialize(Get(in_v2).body));
  EXPECT_EQ(Put(in_v2, api::Serialize(migrated.body)).Version(), migrated.Version());
  EXPECT_EQ(Patch(definition, drop_v1, "json").At({"status", "storedVersions"}), R"(["v2"])");
}

TEST_F(Writes, ALearntKindIsServedUntilItIsForgotten) {
  registry->Kinds().SetLearnt(api::KindsOfDefinition(api::ParseYaml(kWidgetDefinition)));
  Make(kWidgets, "w");
  registry->Kinds().SetLearnt({});
  EXPECT_THAT(Get(kWidgets), Is(404));
}

TEST_F(Writes, AutoscalersReadInBothVersionsAndLoseNothingToTheOlder) {
  const std::string v1 = "/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers";
  const std::string v2 = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
  Post(v1, "{metadata: {name: old}, spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 70}}");
  EXPECT_EQ(
      Get(v2 + "/old").At({"spec", "metrics"}),
      R"([{"resource":{"name":"cpu","target":{"averageUtilization":70,"type":"Utilization"}},"type":"Resource"}])");
  Post(v2,
       R"({metadata: {name: new}, spec: {maxReplicas: 3, behavior: {scaleUp: {selectPolicy: Max}}, metrics: [
      {type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}]}})");
  EXPECT_EQ(Patch(v1 + "/new", "spec: {targetCPUUtilizationPercentage: 60}")
                .At({"spec", "targetCPUUtilizationPercentage"}),
            "60");
  EXPECT_THAT(Get(v2 + "/new").At({"spec"}),
              testing::AllOf(HasSubstr("memory"), HasSubstr("cpu"), HasSubstr("Max")));
}

TEST_F(Writes, EventsShowInBothGroupsForAnHour) {
  const std::string core = "/api/v1/namespaces/default/events";
  Post("/apis/events.k8s.io/v1/namespaces/default/events",
       "{metadata: {name: e}, note: hello, regarding: {name: web}}");
  EXPECT_EQ(Get(core + "/e").Text({"message"}), "hello");
  EXPECT_THAT(Get(core + "?fieldSelector=involvedObject.name%3Dweb").Names(), testing::ElementsAre("e"));
  clock.Advance(std::chrono::minutes(50));
  Restart();
  clock.Advance(std::chrono::minutes(9));
  EXPECT_THAT(Get(core + "/e"), Is(200));
  clock.Advance(std::chrono::minutes(2));
  EXPECT_THAT(Get(core + "/e"), Is(404));
}

TEST_F(Writes, AClusterNeedsAnHttpsAddress) {
  const auto join = [&](std::string_view name, std::string_view address) {
    return Post(
        "/apis/federation/v1beta1/clusters",
        fmt::format(
            "{{metadata: {{name: {}}}, spec: {{serverAddressByClientCIDRs: [{{serverAddress: '{}'}}]}}}}",
            name, address));
  };
  for (const char* address : {"http://a", "a:443", "https://", "https://u:p@a", "https://a?b", "https://a b"})
    EXPECT_THAT(join("a", address), Is(422, "serverAddress")) << address;
  EXPECT_THAT(join("a.b", "https://a"), Is(422, "metadata.name"));
  EXPECT_EQ(join("a", "https://[::1]:6443/k8s").Text({"metadata", "labels", api::kNameLabel}), "a");
}

class Scopes : public ApiTest {
 protected:
  static std::string Via(std::string_view selector) { return "/clusters/" + base::EncodeBase64Url(selector); }
  static std::string Selecting(std::string_view selector) {
    return Map(fmt::format("annotations: {{{}: '{}'}}", api::kClusterSelector, selector));
  }
  static std::string SelectorOf(const Reply& reply) {
    EXPECT_LT(reply.code, 300) << reply;
    return reply.Text({"metadata", "annotations", api::kClusterSelector});
  }

  const std::string map = kMaps + "/a";
};

TEST_F(Scopes, ASelectorOutlastsEveryLaterWrite) {
  EXPECT_EQ(SelectorOf(Post(Via("region=eu") + kMaps, Map())), "region=eu");
  Restart();
  EXPECT_EQ(SelectorOf(Apply(map, Map("annotations: {a: b}"))), "region=eu");
  EXPECT_EQ(SelectorOf(Apply(map, Map())), "region=eu");
  EXPECT_EQ(SelectorOf(Put(map, Map())), "region=eu");
  EXPECT_EQ(SelectorOf(Put(map, api::Serialize(Get(map).body))), "region=eu");
  EXPECT_THAT(Patch(map, "metadata: {annotations: null}").warnings, HasSubstr("which this write leaves out"));
  EXPECT_THAT(Apply(Via("region=us") + map, Map()).warnings, HasSubstr("region=eu"));
  EXPECT_EQ(SelectorOf(Get(map)), "region=eu");
}

TEST_F(Scopes, AnObjectsOwnSelectorWinsAndIsLiftedOnlyByAnEmptyOne) {
  Post(Via("region=eu") + kMaps, Map());
  EXPECT_EQ(SelectorOf(Apply(Via("region=eu") + map, Selecting("tier=a"))), "tier=a");
  EXPECT_EQ(SelectorOf(Apply(map, Map())), "tier=a");
  EXPECT_EQ(SelectorOf(Apply(map, Selecting("[]"))), "[]");
}

TEST_F(Scopes, AReplacementThatLeavesOutTheSelectorKeepsItAndSaysSo) {
  Post(kMaps, Selecting("tier=a"));
  EXPECT_EQ(Put(map, Selecting("tier=b")).warnings, "");
  const Reply replaced = Put(map, Map());
  EXPECT_EQ(SelectorOf(replaced), "tier=b");
  EXPECT_THAT(replaced.warnings, testing::AllOf(HasSubstr("keeps"), HasSubstr("tier=b"), HasSubstr("[]")));
}

TEST_F(Scopes, ABadPrefixWritesNothing) {
  EXPECT_THAT(Post(Via("region in (") + kMaps, Map()), Is(400, "selector"));
  EXPECT_THAT(Post("/clusters/!" + kMaps, Map()), Is(400));
  EXPECT_THAT(Post("/clusters/" + kMaps, Map()), Is(400));
  EXPECT_THAT(Get(map), Is(404));
}

}  // namespace
}  // namespace kubefed::server
