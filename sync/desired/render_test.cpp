#include "sync/desired/render.h"

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/placement.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::ParseYaml;
using testing::HasSubstr;

Federation Ours() { return {.uid = "fed", .digest_key = "key"}; }

const api::Kind* KindOf(std::string_view resource) {
  const auto& kinds = api::BuiltInKinds();
  return std::ranges::find(kinds, resource, [](const api::KindPtr& kind) { return kind->Resource(); })->get();
}

Rendered Rendering(const std::string& resource, const std::string& yaml,
                   const std::vector<std::string>& patches = {}) {
  const api::Object object{
      .key = {resource, "shop", "x"}, .uid = "uid", .bytes = api::Serialize(ParseYaml(yaml))};
  return Render(Ours(), object, 9, KindOf(resource), patches);
}

Json WithoutMetadata(Json object) {
  api::Erase(object, {"metadata"});
  return object;
}

TEST(Render, SendsNothingOfTheHubsOwn) {
  const Rendered rendered = Rendering("secrets", R"(
metadata:
  name: x
  uid: u
  resourceVersion: "9"
  finalizers: [a/b]
  ownerReferences: [{uid: o}]
  managedFields: [{manager: kubectl}]
  annotations:
    note: kept
    federation.kubernetes.io/overrides: "[]"
    federation.alpha.kubernetes.io/cluster-selector: a=b
    kubectl.kubernetes.io/last-applied-configuration: "{}"
status: {a: 1})");
  Json config = rendered.config;
  EXPECT_EQ(ReadMark(Ours(), {"secrets", "shop", "x"}, config), (Mark{"uid", 9, rendered.digest}));
  api::Erase(config, {"metadata", "annotations", api::kCopyAnnotation});
  EXPECT_EQ(
      config,
      ParseYaml(
          "metadata: {name: x, labels: {federation.kubernetes.io/owner: fed}, annotations: {note: kept}}"));
  EXPECT_EQ(rendered.digest, Rendering("secrets", "metadata: {name: x, annotations: {note: kept}}").digest)
      << "a selector's edit costs no write";
}

TEST(Marks, CountOnlyWhereTheyWereMade) {
  const Json copy = Rendering("services", "metadata: {name: x}").config;
  EXPECT_FALSE(ReadMark(Ours(), {"endpoints", "shop", "x"}, copy));
  EXPECT_FALSE(ReadMark(Ours(), {"services", "shop", "y"}, copy));
  EXPECT_FALSE(ReadMark({.uid = "other"}, {"services", "shop", "x"}, copy));
}

TEST(KindRules, StripWhatTheMemberFillsIn) {
  const std::array<const char*, 3> cases[] = {
      {"services",
       "spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 1, nodePort: 0}, {port: 2, "
       "nodePort: 30002}]}",
       "spec: {ports: [{port: 1}, {port: 2, nodePort: 30002}]}"},
      {"services", "spec: {clusterIP: None}", "spec: {clusterIP: None}"},
      {"secrets", "{type: kubernetes.io/service-account-token, data: {token: eA==}}",
       "type: kubernetes.io/service-account-token"},
      {"serviceaccounts", "{metadata: {name: x}, secrets: [{name: x-token-ab1cd}, {name: mine}]}",
       "secrets: [{name: mine}]"},
      {"jobs.batch",
       "spec: {ttlSecondsAfterFinished: 1, selector: {}, template: {metadata: {labels: {job-name: x, a: "
       "b}}}}",
       "spec: {template: {metadata: {labels: {a: b}}}}"},
      {"jobs.batch", "spec: {manualSelector: true, selector: {}}",
       "spec: {manualSelector: true, selector: {}}"},
      {"persistentvolumes", "spec: {claimRef: {name: a, uid: u, resourceVersion: '1'}}",
       "spec: {claimRef: {name: a}}"},
      {"pods", "spec: {ephemeralContainers: []}", "spec: {}"},
      {"namespaces", "spec: {finalizers: [kubernetes]}", "{}"},
      {"clusterroles.rbac.authorization.k8s.io", "{aggregationRule: {clusterRoleSelectors: []}, rules: []}",
       "aggregationRule: {clusterRoleSelectors: []}"},
      {"validatingwebhookconfigurations.admissionregistration.k8s.io",
       "webhooks: [{clientConfig: {caBundle: Cg==}}, {clientConfig: {caBundle: eA==}}]",
       "webhooks: [{clientConfig: {}}, {clientConfig: {caBundle: eA==}}]"},
  };
  for (const auto& [resource, written, sent] : cases)
    EXPECT_EQ(WithoutMetadata(Rendering(resource, written).config), ParseYaml(sent)) << written;
}

TEST(KindRules, KeepInTheHubWhatDescribesOneCluster) {
  const auto local = [](const char* resource, const char* yaml) {
    const Json object = ParseYaml(yaml);
    return IsLocal({resource, std::string(api::StringAt(object, {"metadata", "namespace"}))}, object);
  };
  EXPECT_TRUE(local("secrets", "type: helm.sh/release.v1"));
  EXPECT_TRUE(local("secrets", "metadata: {namespace: federation-system}"));
  EXPECT_TRUE(local("configmaps", "metadata: {labels: {owner: helm}}"));
  EXPECT_TRUE(local("serviceaccounts", "metadata: {name: default}"));
  EXPECT_TRUE(local("replicasets.apps", "metadata: {ownerReferences: [{}]}"));
  EXPECT_TRUE(local("namespaces", "metadata: {name: kube-system}"));
  EXPECT_FALSE(local("namespaces", "metadata: {name: kube-flannel}"));
  EXPECT_FALSE(local("roles.rbac.authorization.k8s.io", "metadata: {namespace: kube-system}"));
  EXPECT_FALSE(local("clusterroles.rbac.authorization.k8s.io", "metadata: {name: 'system:metrics-server'}"));
}

Policy Reading(const api::StringMap& annotations) {
  Json object;
  api::Ensure(object, {"metadata", "annotations"}) = api::ToJson(annotations);
  return ReadPolicy({"secrets", "shop", "x"}, object);
}

TEST(Policy, NameTheCauseOfEachFault) {
  const std::array<const char*, 3> cases[] = {
      {"federation.kubernetes.io/cluster-selector", "a=b", "unknown annotation"},
      {"federation.alpha.kubernetes.io/cluster-selector", "", "it is empty"},
      {"federation.kubernetes.io/hub-only", "True", R"("true" or "false")"},
      {"federation.kubernetes.io/overrides", R"([{"cluster":"a","patch":{}}])", "override 1: it must have"},
      {"federation.kubernetes.io/overrides", R"([{"clusters":"","patch":{}}])", "it is empty"},
  };
  for (const auto& [key, value, cause] : cases) {
    const Policy policy = Reading({{key, value}});
    ASSERT_EQ(policy.faults.size(), 1) << value;
    EXPECT_THAT(policy.faults[0].message, HasSubstr(cause));
  }
}

TEST(Place, IsBoundByNamespacesAndNeverGuesses) {
  const api::Key key{"secrets", "shop", "x"};
  const api::Cluster us{.labels = {{"region", "us"}}};
  const Policy plain;
  const Policy eu = Reading({{std::string(api::kClusterSelector), "region=eu"}});
  const Policy broken = Reading({{std::string(api::kClusterSelector), "("}});
  const Policy released = Reading({{"meta.helm.sh/release-namespace", "ops"}});
  std::string why;
  EXPECT_EQ(Place({key, plain, &plain}, us), Selection::kSelected);
  EXPECT_EQ(Place({key, plain, &eu}, us, &why), Selection::kUnselected);
  EXPECT_EQ(why, "its Namespace's selector needs region=eu");
  EXPECT_EQ(Place({key, released, &plain, &eu}, us), Selection::kUnselected);
  EXPECT_EQ(Place({key, released, &plain, nullptr}, us), Selection::kUndecided);
  EXPECT_EQ(Place({key, broken, &plain}, us), Selection::kUndecided);
  EXPECT_EQ(Place({key, plain, &broken}, us), Selection::kUndecided);
}

TEST(Overrides, ApplyInOrderWithTheClustersValues) {
  const auto overrides = api::ParseOverrides(R"x([
    {"clusters": [], "patch": {"stringData": {"at": "$(cluster.name) $(HOME)"}}},
    {"clusters": "tier", "patch": [{"op": "add", "path": "/stringData/zone", "value": "$(cluster.labels.a.io/zone)"}]}])x");
  const auto data = [&](const api::Cluster& cluster) {
    return api::StringMapAt(
        Rendering("secrets", "metadata: {name: x}", PatchesFor(overrides, cluster)).config, {"data"});
  };
  EXPECT_EQ(data({.name = "oslo"}), (api::StringMap{{"at", "b3NsbyAkKEhPTUUp"}}));
  EXPECT_EQ(data({.name = "oslo", .labels = {{"tier", ""}, {"a.io/zone", "z"}}}).at("zone"), "eg==");
  EXPECT_THAT([&] { data({.labels = {{"tier", ""}}}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("a.io/zone")));
}

TEST(Overrides, CannotChangeIdentityOrMarks) {
  const Json secret = ParseYaml("{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: shop}}");
  for (const std::string patch : {R"({"metadata":{"namespace":"kube-system"}})",
                                  R"([{"op":"replace","path":"/kind","value":"ConfigMap"}])",
                                  R"({"metadata":{"labels":{"federation.kubernetes.io/owner":"x"}}})",
                                  R"x({"type":"$(cluster.nme)"})x", R"([{"op":"frob"}])"}) {
    const auto overrides = api::ParseOverrides(R"([{"clusters":"a","patch":)" + patch + "}]");
    EXPECT_THROW(CheckOverrides(*KindOf("secrets"), secret, overrides), std::invalid_argument) << patch;
  }
}

TEST(Redact, HidesValuesEncodedOrNot) {
  const Json secret = ParseYaml("data: {a: aHVudGVyMgpzZWNvbmQgbGluZQ==}");
  EXPECT_EQ(Redact(R"(denied "hunter2\nsecond line" aHVudGVyMgpzZWNvbmQgbGluZQ==)", secret),
            R"(denied "***\n***" ***)");
}

TEST(Redact, AValueTooShortToMaskIsFoundOnlyAsAWholeWord) {
  const Json secret = ParseYaml("data: {pin: NDI=}");
  EXPECT_TRUE(QuotesShortValue(R"(the value "42" is too weak)", secret));
  EXPECT_FALSE(QuotesShortValue("status 422", secret));
}

}  // namespace
}  // namespace kubefed::sync
