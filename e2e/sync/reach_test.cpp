// An object goes no further, and is taken from no more clusters, than its author meant.
#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kWeb = "/apis/apps/v1/namespaces/default/deployments/web";

class Reach : public SyncTest {
 protected:
  void SetUp() override {
    fed.Join(oslo, "region=eu");
    fed.Join(tokyo, "region=asia");
    for (const std::string region : {"eu", "asia"})
      fed.Kubefed({"context", region, "--clusters", "region=" + region});
  }

  static std::string Selecting(std::string_view selector) {
    return Annotated(api::kClusterSelector, selector);
  }
  static std::string SetSelector(std::string_view selector) {
    return fmt::format("{}={}", api::kClusterSelector, selector);
  }

  std::string Chart(const std::string& templates) {
    fed.Write("chart/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}");
    fed.Write("chart/templates/all.yaml", templates);
    return fed.Home() / "chart";
  }

  // Once a later object is there, the member has had its turn at everything before it.
  void ExpectTokyoHoldsOnly(std::vector<std::string> names) {
    names.push_back(UniqueName("later"));
    fed.Kubectl({"create", "configmap", names.back()});
    AwaitDelivery();
    std::vector<std::string> written;
    for (const AuditedRequest& write : tokyo.HubWrites()) written.push_back(write.name);
    EXPECT_THAT(written, testing::Each(testing::AnyOfArray(names)));
  }

  const std::vector<Member*> members = SharedMembers(2);
  Member& oslo = *members[0];
  Member& tokyo = *members[1];
};

TEST_F(Reach, AWriteOfAnyVerbThatLeavesOutTheSelectorOrHubOnlyKeepsIt) {
  const std::vector<Arguments> rewrites = {
      {"apply"}, {"replace"}, {"apply", "--server-side", "--force-conflicts"}};
  for (const Arguments& rewrite : rewrites) {
    const std::string name = UniqueName("site");
    for (const auto& [suffix, key, value] :
         {std::tuple("-eu", api::kClusterSelector, "region=eu"), std::tuple("-own", api::kHubOnly, "true")}) {
      Arguments command{"kubectl", "-f", "-"};
      command.insert_range(command.begin() + 1, rewrite);
      fed.Run(rewrite[0] == "replace" ? Arguments{"kubectl", "create", "-f", "-"} : command,
              ConfigMap(name + suffix, "1", Annotated(key, value)));
      const Output output = fed.Try(command, ConfigMap(name + suffix, "2"));
      EXPECT_TRUE(output.Ok()) << output.err;
      EXPECT_THAT(output.err, HasSubstr(fmt::format("keeps {}", key))) << rewrite.back();
      EXPECT_THAT(fed.Try({"kubectl", "annotate", "configmap", name + suffix, std::string(key) + "-"}).err,
                  HasSubstr("keeps"));
      fed.Kubectl({"patch", "configmap", name + suffix, "--type=json", "-p",
                   R"([{"op":"remove","path":"/metadata/annotations"}])"});
    }
    AwaitValue(oslo, ConfigMapPath(name + "-eu"), "2");
    EXPECT_FALSE(oslo.Api().Has(ConfigMapPath(name + "-own")));
  }
  ExpectTokyoHoldsOnly({});
}

TEST_F(Reach, WidensWhenToldToAndThenLetsTheAnnotationGo) {
  fed.Apply(ConfigMap("site", "1", Selecting("region=eu")) +
            ConfigMap("own", "1", Annotated(api::kHubOnly, "true")));
  fed.Apply(ConfigMap("site", "1", Selecting("[]")) +
            ConfigMap("own", "1", Annotated(api::kHubOnly, "false")));
  for (const char* name : {"site", "own"}) {
    AwaitValue(tokyo, ConfigMapPath(name), "1");
    EXPECT_EQ(fed.Try({"kubectl", "apply", "-f", "-"}, ConfigMap(name, "2")).err, "");
    EXPECT_EQ(api::ObjectAt(fed.Hub().Get(ConfigMapPath(name)), {"metadata", "annotations"}).size(), 1)
        << "only kubectl's own";
  }
}

TEST_F(Reach, AScopedContextChangesNoCopyOutsideItsScope) {
  fed.Apply(ConfigMap("shared", "1") + ConfigMap("european", "1", Selecting("region=eu")) +
            Deployment("web", 1, "a"));
  AwaitDelivery();
  oslo.ForgetRequests();
  const std::vector<Arguments> refused = {
      {"patch", "configmap", "shared", "-p", "data: {value: '2'}"},
      {"label", "configmap", "european", "team=a"},
      {"annotate", "configmap", "shared", SetSelector("region=asia")},
      {"scale", "deployment", "web", "--replicas=0"},
      {"delete", "configmap", "european"},
      {"delete", "configmap", "shared", "--cascade=orphan"},
      {"delete", "--raw",
       "/clusters/" + base::EncodeBase64Url("region=asia") + "/api/v1/namespaces/default/configmaps"},
      {"annotate", "namespace", "default", SetSelector("region=asia"), "team=a"},
      {"label", "cluster", "oslo", "--overwrite", "region=us"},
  };
  for (Arguments arguments : refused) {
    arguments.insert(arguments.begin(),
                     {"kubectl", "--context", arguments[1] == "--raw" ? fed.Name() : "asia"});
    EXPECT_THAT(fed.Try(arguments).err,
                AllOf(HasSubstr("cluster oslo"), HasSubstr("outside this context's scope")))
        << arguments[3];
  }
  EXPECT_THAT(
      fed.Try({"kubectl", "--context", "asia", "apply", "-f", "-"}, ConfigMap("new", "1", Selecting("[]")))
          .err,
      HasSubstr("cluster oslo"));
  fed.Kubectl({"--context", "asia", "apply", "-f", "-"}, ConfigMap("shared", "1") + ConfigMap("asian", "1"));
  fed.Kubectl({"--context", "asia", "delete", "configmap", "asian"});
  AwaitDelivery();
  EXPECT_EQ(Writes(oslo), 0);
}

TEST_F(Reach, HelmIsRefusedAtItsFirstWriteToAnotherScopesRelease) {
  const std::string chart = Chart(ConfigMap("'{{ .Release.Name }}'", "{{ .Values.host }}"));
  const auto install = [&](const std::string& context, const std::string& release) {
    return fed.Try({"helm", "--kube-context", context, "upgrade", "--install", release, chart, "--set",
                    "host=" + context});
  };
  ASSERT_TRUE(install("eu", "site").Ok());
  EXPECT_THAT(install("asia", "site").err, AllOf(HasSubstr("another release name"), HasSubstr("overrides")));
  EXPECT_THAT(fed.Try({"helm", "--kube-context", "asia", "uninstall", "site"}).err,
              HasSubstr("failed to delete"));
  EXPECT_THAT(fed.Helm({"history", "site"}), AllOf(HasSubstr("deployed"), Not(HasSubstr("\n2"))));
  ASSERT_TRUE(install("asia", "site-asia").Ok());
  ASSERT_TRUE(install("eu", "site").Ok());
  AwaitValue(tokyo, ConfigMapPath("site-asia"), "asia");
  AwaitValue(oslo, ConfigMapPath("site"), "eu");
}

TEST_F(Reach, AScopedInstallLeavesAWiderNamespaceAndDefinitionAsTheyAre) {
  const std::string chart = SourcePath("e2e/testdata/operator");
  fed.Kubectl({"create", "namespace", "ops"});
  fed.Kubectl({"apply", "-f", chart + "/crds"});
  AwaitDelivery();
  tokyo.ForgetRequests();
  const Output output =
      fed.Try({"helm", "--kube-context", "eu", "install", "op", chart, "-n", "ops", "--create-namespace"});
  EXPECT_TRUE(output.Ok()) << output.err;
  EXPECT_THAT(output.err, AllOf(HasSubstr("ops is left as it is"),
                                HasSubstr("gadgets.operator.example.com is left as it is")));
  ExpectTokyoHoldsOnly({});
  EXPECT_TRUE(oslo.Api().Has("/apis/operator.example.com/v1/namespaces/ops/gadgets/operator"));
}

TEST_F(Reach, WhatALaterChartVersionAddsStaysInTheScopeThatInstalledIt) {
  const std::string first = ConfigMap("first", "1");
  fed.Helm({"--kube-context", "eu", "install", "site", Chart(first)});
  fed.Helm({"upgrade", "site",
            Chart(first + ConfigMap("added", "1") +
                  ConfigMap("hook", "1", Annotated("helm.sh/hook", "pre-upgrade")))});
  for (const char* name : {"added", "hook"}) AwaitValue(oslo, ConfigMapPath(name), "1");
  ExpectTokyoHoldsOnly({});
}

TEST_F(Reach, AReleasesNamespaceBoundsItsHooksElsewhereAndItsObjectsWhenReplaced) {
  fed.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop, " + Selecting("region=eu") + "}}");
  const std::string elsewhere = "namespace: default";
  fed.Helm({"install", "site", "-n", "shop",
            Chart(ConfigMap("site", "1", elsewhere) +
                  ConfigMap("hook", "1", elsewhere + ", " + Annotated("helm.sh/hook", "pre-install")))});
  EXPECT_THAT(fed.Try({"kubectl", "replace", "-f", "-"}, ConfigMap("site", "2")).err,
              HasSubstr("keeps meta.helm.sh/release-namespace"));
  AwaitValue(oslo, ConfigMapPath("site"), "2");
  AwaitValue(oslo, ConfigMapPath("hook"), "1");
  ExpectTokyoHoldsOnly({});
}

TEST_F(Reach, AnEditThatLeavesNoClusterIsRefusedWithTheNearestMatchUntilItIsConfirmed) {
  fed.Apply(Deployment("web", 1, "a"));
  const Arguments annotate{"kubectl", "annotate", "deployment", "web", "--overwrite"};
  const auto set = [&](const Arguments& annotations) {
    Arguments command = annotate;
    command.append_range(annotations);
    return fed.Try(command);
  };
  for (const auto& [slip, meant] : {std::pair("region=EU", "region=eu"), std::pair("regoin=eu", "region=eu"),
                                    std::pair("oslo,paris", "kubernetes.io/metadata.name in (oslo,paris)")}) {
    EXPECT_THAT(set({SetSelector(slip)}).err, HasSubstr(fmt::format(R"(did you mean "{}"?)", meant)));
  }
  EXPECT_THAT(
      set({R"(federation.kubernetes.io/deployment-preferences={"clusters":{"olso":{"weight":1}}})"}).err,
      HasSubstr("its preferences give a share to none"));
  AwaitDelivery();
  EXPECT_TRUE(oslo.Api().Has(kWeb));

  const std::string confirm = fmt::format("{}=2", api::kConfirmRemovals);
  ASSERT_TRUE(set({SetSelector("region=mars"), confirm}).Ok());
  AwaitGone(oslo, kWeb);
  EXPECT_EQ(api::StringAt(fed.Hub().Get(kWeb), {"metadata", "annotations", api::kConfirmRemovals}), "2");
  ASSERT_TRUE(set({SetSelector("[]")}).Ok());
  EXPECT_THAT(set({SetSelector("region=mars"), confirm}).err, HasSubstr("confirm-removals=3"))
      << "the stored value confirms nothing";
}

TEST_F(Reach, ANewObjectThatSelectsNothingIsStoredWithAWarning) {
  const Output output =
      fed.Try({"kubectl", "apply", "-f", "-"}, ConfigMap("early", "1", Selecting("region=us")));
  EXPECT_TRUE(output.Ok());
  EXPECT_THAT(output.err, HasSubstr("goes nowhere for now"));
  fed.Kubectl({"label", "cluster", "oslo", "--overwrite", "region=us"});
  AwaitValue(oslo, ConfigMapPath("early"), "1");

  const std::string slip = ConfigMap("other", "1", Selecting("region=Asia"));
  const std::string kubeconfig =
      fed.Write("ada", fed.Kubefed({"credentials", "ada", "--role", "edit", "-n", "default"}));
  EXPECT_THAT(fed.Try({"kubectl", "--kubeconfig", kubeconfig, "apply", "-f", "-"}, slip).err,
              AllOf(HasSubstr("matches no cluster"), Not(HasSubstr("did you mean"))))
      << "she may not read the labels";
}

TEST_F(Reach, AnAnnotationOnATemplateIsRefused) {
  const std::string labels = "metadata: {labels: {app: web}";
  std::string manifest = Deployment("web", 1, "a");
  manifest.insert(manifest.find(labels) + labels.size(), ", " + Selecting("region=eu"));
  EXPECT_THAT(fed.Try({"kubectl", "apply", "-f", "-"}, manifest).err,
              AllOf(HasSubstr("spec.template.metadata.annotations"),
                    HasSubstr("the Deployment's own metadata.annotations")));
}

TEST_F(Reach, AnnotationsTakeYaml) {
  fed.Apply(Deployment("web", 4, "a"));
  fed.Kubectl(
      {"annotate", "deployment", "web",
       SetSelector("# Europe\r\n- key: region\r\n  operator: In\r\n  values: [eu]\r\n"),
       "federation.kubernetes.io/overrides=- clusters: region=eu\n  patch: {spec: {minReadySeconds: 7}}",
       "federation.kubernetes.io/rollout=waves:\n- region=eu\nsoak: 1s",
       "federation.kubernetes.io/deployment-preferences=clusters:\n  oslo: {weight: 1, maxReplicas: 3}"});
  AwaitGone(tokyo, kWeb);
  Eventually("the override and the share arrive", [&] {
    return Read(oslo, kWeb, {"spec", "minReadySeconds"}) == "7" &&
           Read(oslo, kWeb, {"spec", "replicas"}) == "3";
  });
}

TEST_F(Reach, AnUpgradeThroughAWiderScopeDoesNotWidenTheRelease) {
  fed.Kubefed({"context", "both", "--clusters", "region in (eu,asia)"});
  const std::string first = ConfigMap("first", "1");
  fed.Helm({"--kube-context", "eu", "install", "site", Chart(first)});
  fed.Helm({"--kube-context", "both", "upgrade", "site", Chart(first + ConfigMap("second", "1"))});
  fed.Helm({"upgrade", "site", Chart(first + ConfigMap("second", "1") + ConfigMap("third", "1"))});
  for (const char* name : {"second", "third"}) AwaitValue(oslo, ConfigMapPath(name), "1");
  ExpectTokyoHoldsOnly({});
}

TEST_F(Reach, AnUninstallThroughANarrowerScopeRunsNoHookAndDeletesNothing) {
  fed.Helm({"install", "site",
            Chart(ConfigMap("all", "1") + ConfigMap("asian", "1", Selecting("region=asia")) +
                  ConfigMap("hook", "1", Annotated("helm.sh/hook", "pre-delete")))});
  AwaitDelivery();
  tokyo.ForgetRequests();
  EXPECT_THAT(fed.Try({"helm", "--kube-context", "asia", "uninstall", "site"}).err,
              HasSubstr("outside this context's scope"));
  EXPECT_THAT(fed.Try({"helm", "--kube-context", "asia", "uninstall", "site", "--no-hooks"}).err,
              HasSubstr("failed to delete release"));
  ExpectTokyoHoldsOnly({});
  fed.Helm({"uninstall", "site"});
  AwaitGone(tokyo, ConfigMapPath("asian"));
}

TEST_F(Reach, AWaveThatEarlierWavesLeaveNoClusterIsWarnedOf) {
  EXPECT_THAT(fed.Try({"kubectl", "apply", "-f", "-"},
                      ConfigMap("site", "1", Annotated(api::kRollout, "waves: [region,region=eu]")))
                  .err,
              HasSubstr(R"(wave 2 of site, "region=eu", has no cluster)"));
}

}  // namespace
}  // namespace kubefed::e2e
