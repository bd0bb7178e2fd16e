#include "federation/api/plan.h"

#include "e2e/insight/fixture.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::SizeIs;

const std::string kMaps = "/api/v1/namespaces/default/configmaps/";
constexpr std::string_view kDivided =
    R"(federation.kubernetes.io/deployment-preferences: '{"rebalance": true, "clusters": {"*": {"weight": 1}}}')";

std::string Namespace(std::string_view name, std::string_view metadata = "") {
  return fmt::format("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: {}, {}}}}}\n", name,
                     metadata);
}

class Plan : public InsightTest {
 protected:
  // Every plan is checked to have written nothing.
  Output Run(Arguments arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {"kubefed", "plan"});
    for (Member* member : members) member->ForgetRequests();
    const std::string before = Versions();
    Output output = fed.Try(arguments, input);
    EXPECT_EQ(Versions(), before);
    return output;
  }
  Output Of(const std::string& manifest, Arguments flags = {}) {
    flags.insert(flags.end(), {"-f", "-"});
    return Run(std::move(flags), manifest);
  }
  // As "Create a oslo", without the hub's.
  std::vector<std::string> Steps(Arguments arguments, const std::string& input = "") {
    arguments.insert(arguments.end(), {"-o", "json"});
    const Output output = Run(std::move(arguments), input);
    if (output.out.empty()) throw std::runtime_error(output.err);
    std::vector<std::string> steps;
    for (const api::PlanStep& step : api::FromJson<api::Plan>(api::ParseJson(output.out)).steps) {
      if (step.cluster.empty()) continue;
      steps.push_back(fmt::format("{} {} {}{}{}{}", api::EnumName(step.action), step.name, step.cluster,
                                  step.replicas ? fmt::format(" x{}", *step.replicas) : "",
                                  step.refusal.empty() ? "" : " refused",
                                  step.unchecked.empty() ? "" : " unchecked"));
    }
    return steps;
  }
  void Deliver(const std::string& manifest) {
    fed.Apply(manifest);
    AwaitDelivery();
  }

  std::vector<Member*> members;

 private:
  // Of every object of the kinds that these tests use, in the hub and the members.
  std::string Versions() {
    std::vector<ApiClient*> servers{&fed.Hub()};
    for (Member* member : members) servers.push_back(&member->Api());
    std::string versions;
    for (ApiClient* server : servers) {
      for (const char* path : {"/api/v1/namespaces", "/api/v1/namespaces/default/configmaps",
                               "/api/v1/namespaces/default/secrets", "/apis/apps/v1/deployments"}) {
        const api::Json list = server->Get(path);
        for (const api::Json& item : api::ArrayAt(list, {"items"})) {
          // The hub goes on writing a workload's status.
          const std::optional<int64_t> generation = api::IntAt(item, {"metadata", "generation"});
          versions +=
              fmt::format("{}@{} ", api::StringAt(item, {"metadata", "name"}),
                          generation ? std::to_string(*generation)
                                     : std::string(api::StringAt(item, {"metadata", "resourceVersion"})));
        }
      }
    }
    return versions;
  }
};

TEST_F(Plan, ShowsWhatAnApplyThenDoesAndExitsAsKubectlDiff) {
  members = JoinMembers({"region=eu", "region=us"});
  Deliver(ConfigMap("same") + ConfigMap("edited", "a: b, gone: x") + ConfigMap("narrowed"));
  const std::string manifest = ConfigMap("same") + ConfigMap("edited", "a: c") +
                               ConfigMap("narrowed", "a: b", Selecting("region=eu")) +
                               ConfigMap("new", "a: b", Selecting("region=us"));
  const Output output = Of(manifest);
  EXPECT_EQ(output.status, 1);
  EXPECT_EQ(output.out, R"(update    default configmaps/edited    (hub)
    ~ data.a: "b" -> "c"
    - data.gone: "x"
update    default configmaps/edited    oslo   as in the hub
update    default configmaps/edited    paris  as in the hub
update    default configmaps/narrowed  (hub)
    + metadata.annotations[federation.alpha.kubernetes.io/cluster-selector]: "region=eu"
delete    default configmaps/narrowed  paris  its selector needs region=eu
create    default configmaps/new       (hub)
create    default configmaps/new       paris

Copies: 1 to create, 2 to update, 1 to delete. Nothing was written.
)");
  EXPECT_TRUE(members[1]->Api().Has(kMaps + "narrowed"));

  Deliver(manifest);
  const Output again = Of(manifest);
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.out, "");
  EXPECT_THAT(members[0]->HubWrites(), IsEmpty());
}

TEST_F(Plan, DiffsAfterOverridesDivisionAndRetention) {
  members = JoinMembers({"region=eu", "region=us"});
  const std::string annotations =
      std::string(kDivided) +
      R"yaml(, federation.kubernetes.io/rollout: '{"waves": ["region=us"], "soak": "1h"}',
    federation.kubernetes.io/overrides: '[{"clusters": "region=eu", "patch": {"metadata": {"labels": {"at": "$(cluster.name)"}}}}]')yaml";
  EXPECT_THAT(
      Of(Deployment(6, "web:1", annotations)).out,
      AllOf(ContainsRegex(
                "oslo +share 3; wave 2\n    \\+ metadata.labels.at: \"oslo\"\n    ~ spec.replicas: 6 -> 3\n"),
            ContainsRegex("paris +share 3; wave 1\n")));

  Deliver(Deployment(6, "web:1", kDivided));
  members[0]->Api().CreateAll(
      R"({apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
    spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}})");
  EXPECT_THAT(Of(Deployment(8, "web:2", kDivided)).out,
              AllOf(ContainsRegex("oslo +share 4; the member's autoscaler keeps its replicas\n    ~ "
                                  "spec.template.spec.containers.app..image: \"web:1\" -> \"web:2\"\n"),
                    ContainsRegex("paris +share 4\n    ~ spec.replicas: 3 -> 4\n")));
}

TEST_F(Plan, PrunesAsKubectlApplyDoes) {
  members = JoinMembers({""});
  std::string probed = Deployment(1, "web:1");
  probed.replace(probed.find("name: app,"), 0, "livenessProbe: {httpGet: {port: 80}}, ");
  Deliver(probed);
  fed.Kubectl({"label", "deployment", "web", "by=hand"});
  AwaitDelivery();
  const Output output = Of(Deployment(1, "web:1"));
  EXPECT_EQ(output.status, 1) << output.out;
  EXPECT_THAT(output.out,
              AllOf(HasSubstr("- spec.template.spec.containers[app].livenessProbe.httpGet.port: 80"),
                    Not(HasSubstr("hand")), Not(HasSubstr("{}"))));
  EXPECT_THAT(Of(Deployment(2, "web:1"), {"--server-side", "--field-manager", "ci"}).out,
              HasSubstr("REFUSED: Apply failed with 1 conflict"));
}

TEST_F(Plan, WarnsOfWhatAHelmUpgradeWouldRemove) {
  members = JoinMembers({""});
  fed.Write("chart/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}");
  fed.Write("chart/templates/maps.yaml", ConfigMap("kept") + ConfigMap("dropped"));
  fed.Helm({"install", "site", fed.Home() / "chart"});
  AwaitDelivery();
  EXPECT_THAT(Of(ConfigMap("kept")).err,
              AllOf(HasSubstr("Helm release site"), HasSubstr("these manifests lack: configmaps/dropped\n")));
  EXPECT_THAT(Of(ConfigMap("other")).err, Not(HasSubstr("Helm")));
}

TEST_F(Plan, ReadsEmptyValuesAndExportedManifestsAsKubectlApplyDoes) {
  members = JoinMembers({""});
  Deliver(ConfigMap("old", "a: b, c: d"));
  fed.Kubectl({"label", "configmap", "old", "by=hand"});
  const std::string manifest = ConfigMap("old", "a: null, c: d, e: null", "labels: null") +
                               ConfigMap("new", "'no key': null", "resourceVersion: '7', uid: exported");
  EXPECT_THAT(Of(manifest).out, testing::StartsWith(R"(update    default configmaps/old  (hub)
    - data.a: "b"
    - metadata.labels.by: "hand"
update    default configmaps/old  oslo   as in the hub
create    default configmaps/new  (hub)
create    default configmaps/new  oslo
)"));
  fed.Kubectl({"apply", "-f", "-"}, manifest);
  EXPECT_EQ(api::Serialize(fed.Hub().Get(kMaps + "old").at("data")), R"({"c":"d"})");
  EXPECT_FALSE(api::Find(fed.Hub().Get(kMaps + "old"), {"metadata", "labels"}));
}

TEST_F(Plan, HoldsOnlyNamespacedObjectsToTheNamespaceFlag) {
  members = JoinMembers({""});
  const Output output = Of(
      Namespace("shop", "namespace: other") + ConfigMap("a", "a: b", "namespace: default"), {"-n", "shop"});
  EXPECT_EQ(output.status, 2);
  EXPECT_THAT(output.out, AllOf(ContainsRegex("namespaces/shop +oslo\n"),
                                ContainsRegex("configmaps/a +.hub. +REFUSED: it is not in \"shop\"")));
  EXPECT_THAT(Run({"unjoin", "oslo", "-n", "shop"}).err, HasSubstr("cannot be limited to a namespace"));
}

TEST_F(Plan, AMembersValidationAndPoliciesAnswer) {
  members = JoinMembers({"", ""});
  ApiClient& strict = members[1]->Api();
  const std::string quota = strict.CreateAll(
      R"({apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {configmaps: "0"}}})");
  strict.MergePatch(
      quota + "/status",
      api::ParseJson(R"({"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}})"));
  Output output;
  Eventually("the member enforces its quota", [&] {
    output = Of(ConfigMap("new") + Deployment(1, ""));
    return output.out.contains("exceeded quota");
  });
  EXPECT_EQ(output.status, 2);
  EXPECT_THAT(output.out,
              AllOf(ContainsRegex("new +oslo\n"), ContainsRegex("new +paris +REFUSED: [^\n]*quota"),
                    ContainsRegex("web +oslo +REFUSED: [^\n]*image: Required value")));
}

TEST_F(Plan, ACopyThatChangesMeanwhileIsNoRefusal) {
  FaultProxy proxy(SharedMembers(1)[0]->Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  Deliver(ConfigMap("busy") + ConfigMap("restless"));
  proxy.SetRule([raced = false](const ProxiedRequest& request) mutable {
    const bool races = request.IsWrite() && (request.Mentions("restless") || !std::exchange(raced, true));
    return races ? Fault{.action = Fault::Action::kAnswer, .code = 409} : Fault();
  });
  EXPECT_THAT(Steps({"-f", "-"}, ConfigMap("busy", "a: c") + ConfigMap("restless", "a: c")),
              ElementsAre("Update busy oslo", "Update restless oslo unchecked"));
}

TEST_F(Plan, AnAdoptionIsJudgedAsItWouldBeMade) {
  members = JoinMembers({""});
  std::string own = Deployment(1, "web:1");
  own.replace(own.find("name: app,"), 0, "env: [{name: MODE, value: private}], ");
  fed.Kubectl({"--context", "oslo", "apply", "-f", "-"}, own);
  // Merged with the member's value, this would be invalid. The sync first takes over what kubectl wrote.
  std::string adopting = Deployment(1, "web:1", "federation.kubernetes.io/adopt: 'true'");
  adopting.replace(adopting.find("name: app,"), 0,
                   "env: [{name: MODE, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], ");
  EXPECT_THAT(Steps({"-f", "-"}, adopting), ElementsAre("Adopt web oslo"));
  Deliver(adopting);
}

TEST_F(Plan, ANamespaceOrDefinitionCountsForWhatFollowsIt) {
  members = JoinMembers({"region=eu", "region=us"});
  members[0]->Api().CreateAll(Namespace("shop"));
  const std::string map = ConfigMap("inside", "a: b", "namespace: shop");
  EXPECT_THAT(Steps({"-f", "-"}, Namespace("shop") + map),
              ElementsAre("Create shop paris", "Create inside oslo", "Create inside paris unchecked"));
  EXPECT_THAT(Of(map + Namespace("shop")).out, HasSubstr(R"(REFUSED: namespaces "shop" not found)"));
  const std::string widget =
      R"({apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget},
         versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: w, annotations: {federation.kubernetes.io/overrides: '[{"clusters": "region=eu", "patch": {"size": 2}}]'}}
size: 1
)";
  EXPECT_THAT(Of("---\n" + widget).out,
              ContainsRegex("/w +oslo +not checked: its definition is not there yet\n    ~ size: 1 -> 2\n"));
}

TEST_F(Plan, ShowsNoSecretValueAndNothingOfAMembersOwnObject) {
  Member& member = *SharedMembers(1)[0];
  members = {&member};
  FaultProxy proxy(member.Endpoint());
  fed.Join("oslo", proxy.Endpoint(), "region=eu");
  Deliver(Secret());
  const auto discreet =
      AllOf(Not(HasSubstr("hunter")), Not(HasSubstr("aHVudGVy")), Not(HasSubstr("private")));
  EXPECT_THAT(Of(Secret("hunter3-hunter3")).out, AllOf(HasSubstr("~ data.password: *** -> ***"),
                                                       HasSubstr("~ data.extra: *** -> ***"), discreet));
  EXPECT_THAT(Of(Secret("hunter3-hunter3"), {"-o", "json"}).out, discreet);

  member.Api().CreateAll(ConfigMap("taken", "private: private"));
  const std::string adopting =
      ConfigMap("taken", "a: b", "annotations: {federation.kubernetes.io/adopt: 'true'}");
  EXPECT_THAT(Of(ConfigMap("taken")).out,
              AllOf(ContainsRegex("conflict [^\n]*oslo +the member has its own object"), discreet));
  EXPECT_THAT(Of(adopting).out, AllOf(ContainsRegex("adopt [^\n]*oslo\n"), discreet));

  proxy.SetRule([](const ProxiedRequest& request) {
    if (!request.IsWrite()) return Fault();
    const std::string quoted =
        request.Mentions("/secrets/") ? "hunter2-hunter2 hunter3-hunter3 aHVudGVyMy1odW50ZXIz zq" : "private";
    return Fault{
        .action = Fault::Action::kAnswer,
        .code = 403,
        .body = fmt::format(R"({{"kind": "Status", "code": 403, "message": "denied: {}"}})", quoted)};
  });
  EXPECT_THAT(Of(Secret("hunter3-hunter3") + adopting).out,
              AllOf(HasSubstr("REFUSED: denied: ***"), HasSubstr("withheld"), discreet));
  EXPECT_THAT(Of(Secret("zq")).out, AllOf(HasSubstr("REFUSED"), Not(HasSubstr("zq")), discreet));

  proxy.Refuse();
  EXPECT_THAT(Steps({"-f", "-"}, Secret("hunter3-hunter3")), ElementsAre("Update login oslo unchecked"));
}

TEST_F(Plan, SendsAMemberNoSecretValueThatItDoesNotHold) {
  FaultProxy proxy(SharedMembers(1)[0]->Endpoint());
  fed.Join("oslo", proxy.Endpoint(), "region=us");
  const auto secret = [](std::string_view metadata, std::string_view credentials) {
    return fmt::format(
        "---\n{{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, metadata: {{{}}}, "
        "stringData: {{password: {}, .dockerconfigjson: '{}'}}}}\n",
        metadata, kPassword, credentials);
  };
  Deliver(secret("name: eu, " + Selecting("region=eu"), "{}"));
  EXPECT_THAT(Steps({"relabel", "oslo", "region=eu"}), ElementsAre("Create eu oslo"));
  EXPECT_THAT(
      Steps({"-f", "-"}, secret("name: eu, " + Selecting("[]"), "{}") + secret("name: broken", "not JSON")),
      ElementsAre("Create eu oslo", "Create broken oslo refused"));
  const auto bodies = [&] {
    std::string text;
    for (const ProxiedRequest& request : proxy.Requests()) text += request.body;
    return text;
  };
  EXPECT_THAT(bodies(), AllOf(HasSubstr("password"), Not(HasSubstr(kEncodedPassword))));

  // Nor what an override keeps for other clusters, where the member has the rest.
  Deliver(R"(---
{apiVersion: v1, kind: Secret, stringData: {a: b}, metadata: {name: shared, annotations: {
  federation.kubernetes.io/overrides: '[{"clusters": "region=eu", "patch": {"stringData": {"a": "hunter2-hunter2"}}}]'}}})");
  EXPECT_THAT(Run({"relabel", "oslo", "region=eu"}).out, HasSubstr("~ data.a: *** -> ***"));
  EXPECT_THAT(bodies(), Not(HasSubstr(kEncodedPassword)));
}

TEST_F(Plan, PreviewsARelabelAJoinAndAnUnjoin) {
  members = JoinMembers({"region=eu", "region=us"});
  Deliver(ConfigMap("eu", "a: b", Selecting("region=eu")) + ConfigMap("us", "a: b", Selecting("region=us")) +
          Deployment(6, "web:1", kDivided) + R"(---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, )" +
          Selecting("region=eu") + R"(},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}})");
  EXPECT_THAT(Steps({"relabel", "oslo", "region=us"}),
              ElementsAre("Delete eu oslo", "Create us oslo", "Keep data oslo"));
  EXPECT_THAT(Steps({"relabel", "paris", "region-"}), ElementsAre("Delete us paris"));
  EXPECT_THAT(Steps({"join", "lima", "--labels", "region=us"}),
              ElementsAre("Create us lima unchecked", "Create web lima x2 unchecked", "Update web oslo x2",
                          "Update web paris x2"));
  EXPECT_THAT(Steps({"unjoin", "paris"}),
              ElementsAre("Keep us paris", "Update web oslo x6", "Keep web paris"));
  EXPECT_THAT(Steps({"unjoin", "paris", "--delete-copies"}),
              ElementsAre("Delete us paris", "Update web oslo x6", "Delete web paris"));
  EXPECT_EQ(Run({"relabel", "oslo", "region=eu"}).status, 0);
  EXPECT_THAT(Run({"unjoin", "lima"}).err, HasSubstr("not found"));
  EXPECT_FALSE(fed.Hub().Has("/apis/federation/v1beta1/clusters/lima"));
  EXPECT_EQ(fed.Kubectl({"get", "clusters", "-l", "region=us", "-o", "name"}), "cluster.federation/paris\n");
}

TEST_F(Plan, ListsTheRemovalsThatNeedConfirming) {
  members = JoinMembers({"region=eu"});
  std::string manifest = Namespace("shop", Selecting("region=eu"));
  for (int i = 0; i < 30; ++i) manifest += ConfigMap(fmt::format("map{}", i), "a: b", "namespace: shop");
  Deliver(manifest);
  EXPECT_THAT(Run({"relabel", "oslo", "region=us"}).out,
              AllOf(HasSubstr("this would remove 31 copies"), HasSubstr("31 to delete")));
  members[0]->Api().CreateAll(ConfigMap("own", "a: b", "namespace: shop"));
  EXPECT_THAT(Steps({"-f", "-"}, Namespace("shop", Selecting("region=us"))),
              AllOf(SizeIs(31), IsSupersetOf({"Release shop oslo", "Delete map7 oslo"})));
}

TEST_F(Plan, HoldsTheCallerToTheirRightsAndTheirContextsScope) {
  members = JoinMembers({"region=eu", "region=us"});
  Deliver(Secret() + ConfigMap("old", "a: private", Selecting("region=eu")));
  const std::string viewer = KubeconfigFor({"ada", "--role", "view"});
  EXPECT_THAT(Of(ConfigMap("old") + Secret(), {"--kubeconfig", viewer}).out,
              AllOf(HasSubstr("cannot patch"), HasSubstr("cannot get"), Not(HasSubstr("private")),
                    Not(HasSubstr("oslo"))));
  EXPECT_THAT(members[0]->HubWrites(), IsEmpty());
  EXPECT_THAT(Run({"relabel", "oslo", "region=us", "--kubeconfig", viewer}).err, HasSubstr("cannot patch"));

  fed.Kubectl(
      {"apply", "-f", "-"},
      R"({apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{apiGroups: [federation], resources: [clusters], verbs: [get, patch]}],
    metadata: {name: labeller, annotations: {federation.kubernetes.io/hub-only: "true"}}})");
  EXPECT_THAT(
      Run({"relabel", "oslo", "region=us", "--kubeconfig", KubeconfigFor({"bob", "--role", "labeller"})}).out,
      AllOf(HasSubstr("2 more that you may not read"), Not(HasSubstr("login")), Not(HasSubstr("old"))));

  fed.Kubefed({"context", "us", "--clusters", "region=us"});
  EXPECT_THAT(Steps({"--context", "us", "-f", "-"}, ConfigMap("new")), ElementsAre("Create new paris"));
}

TEST_F(Plan, ReadsFoldersAndListsAndNamesWhatIsWrong) {
  fed.Write("app/a.yaml",
            "\xEF\xBB\xBF# Settings\r\n---\r\n---\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  "
            "name: a\r\n");
  fed.Write(
      "app/b.json",
      R"({"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}]})");
  fed.Write("app/raw.json",
            R"({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "raw"}}]})");
  fed.Write("app/README.md", "Not a manifest.");
  fed.Write("app/more/c.yml", ConfigMap("c"));
  const std::string folder = fed.Home() / "app";
  const Output output = Run({"-f", folder});
  EXPECT_THAT(output.out, AllOf(HasSubstr("configmaps/a"), HasSubstr("configmaps/b"),
                                HasSubstr("configmaps/raw"), Not(HasSubstr("configmaps/c"))));
  EXPECT_THAT(output.err, HasSubstr("configmaps/a: it selects no cluster"));
  EXPECT_THAT(Run({"-R", "-f", folder}).out, HasSubstr("configmaps/c"));
  EXPECT_THAT(Run({"a.yaml"}).err, HasSubstr("give each file its own -f"));

  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "no object"},
      {ConfigMap("a") + "---\nname: b\n", "document 2"},
      {"a: [", "line"},
      {"{apiVersion: v9, kind: Pod, metadata: {name: a}}", R"(no kind "Pod" in version "v9")"},
      {"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}", "needs metadata.name"},
      {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}", "date"},
      {ConfigMap("a", "a: b", Selecting("region in (")), "cluster-selector"},
      {ConfigMap("a", "a: " + std::string(4 << 20, 'x')), "3 MiB"},
  };
  for (const auto& [manifest, words] : faults) {
    const Output refused = Of(manifest);
    EXPECT_EQ(refused.status, 2) << words;
    EXPECT_THAT(refused.out + refused.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace kubefed::e2e
