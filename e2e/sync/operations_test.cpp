// Features that each work alone, used together as an operator would.
#include "e2e/sync/fixture.h"
#include "e2e/sync/kubelet.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;

using Operations = SyncTest;

TEST_F(Operations, HelmFinishesWaitingForServices) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string path = "/api/v1/namespaces/default/services/web";
  fed.Write("site/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}");
  fed.Write("site/templates/web.yaml",
            "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {type: LoadBalancer, ports: [{port: "
            "80}]}\n");
  const std::string chart = fed.Home() / "site";
  fed.Helm({"install", "site", chart, "--wait", "--timeout=20s"});
  AwaitDelivery();
  Patch(oslo.Api(), path + "/status", "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}");
  fed.Helm({"upgrade", "site", chart, "--wait=legacy", "--timeout=20s"});
  EXPECT_THAT(Read(oslo, path, {"spec", "clusterIP"}), testing::StartsWith("10."));

  Patch(fed.Hub(), path, "spec: {type: ExternalName, externalName: a.example}");
  EXPECT_EQ(api::StringAt(fed.Hub().Get(path), {"spec", "clusterIP"}), "");
}

TEST_F(Operations, HelmsLegacyWaitReadsRollingUpdatesAndWaitsForEveryPod) {
  Member& oslo = *JoinMembers({""})[0];
  Kubelet kubelet(oslo);
  fed.Write("site/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}");
  fed.Write("site/templates/agent.yaml", R"(
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: app, image: a}]}}
)");
  const std::string chart = fed.Home() / "site";
  kubelet.Hold(true);
  fed.Helm({"install", "site", chart});
  Eventually("its Pod is counted", [&] {
    return fed.Kubectl({"get", "daemonset/agent", "-o", "jsonpath={.status.updatedNumberScheduled}"}) == "1";
  });
  EXPECT_THAT(fed.Try({"helm", "upgrade", "site", chart, "--wait=legacy", "--timeout=1s"}).err,
              HasSubstr("deadline exceeded"));

  kubelet.Hold(false);
  fed.Write("site/templates/web.yaml", Deployment("web", 1, "a") + "  strategy: {type: RollingUpdate}\n");
  fed.Helm({"upgrade", "site", chart, "--wait=legacy", "--timeout=30s"});
  ExpectQuietRestart(oslo);
  fed.Kubectl({"patch", "deployment/web", "-p", "spec: {strategy: {type: Recreate}}"});
  AwaitDelivery();
  EXPECT_EQ(Read(oslo, "/apis/apps/v1/namespaces/default/deployments/web", {"spec", "strategy"}),
            R"({"type":"Recreate"})");
}

TEST_F(Operations, AnEditOfOverridesOutdatesTheStatusAtOnce) {
  const std::string path = "/apis/apps/v1/namespaces/default/statefulsets/db";
  const auto generation = [&] { return api::IntAt(fed.Hub().Get(path), {"metadata", "generation"}); };
  std::string manifest = Deployment("db", 1, "a");
  fed.Apply(
      manifest.replace(manifest.find("Deployment"), std::string_view("Deployment").size(), "StatefulSet"));
  fed.Kubectl({"annotate", "statefulset/db", "note=any"});
  EXPECT_EQ(generation(), 1);
  fed.Kubectl({"annotate", "statefulset/db",
               std::string(api::kOverrides) + R"(=[{"clusters": [], "patch": {"spec": {"replicas": 2}}}])"});
  EXPECT_EQ(generation(), 2);
}

TEST_F(Operations, PausingEveryMemberSkipsNoWaveButADeadCanaryIsPassedOver) {
  const auto members = SharedMembers(2);
  FaultProxy proxy(members[0]->Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  fed.Join(*members[1]);
  const std::string path = ConfigMapPath("site");
  const api::Key key{"configmaps", "default", "site"};
  const auto await_holdup = [&](const std::string& holdup) {
    Eventually(holdup, [&] { return AwaitState(key, "paris", CopyState::kPending) == holdup; });
  };
  fed.Apply(ConfigMap("site", "1"));
  AwaitDelivery();
  fed.Apply(ConfigMap(
      "site", "2",
      Annotated(api::kRollout, R"({"waves": ["kubernetes.io/metadata.name=oslo"], "soak": "1h"})")));
  await_holdup("wave 1 is soaking");

  fed.Kubefed({"pause", "--all"});
  fed.KillHub();
  fed.StartHub();
  fed.Kubefed({"resume", "paris"});
  await_holdup("every cluster of wave 1 is paused");
  fed.Kubefed({"resume", "oslo"});
  await_holdup("wave 1 is soaking");
  EXPECT_EQ(Read(*members[1], path), "1");

  proxy.Refuse();
  fed.Kubefed({"pause", "oslo"});
  AwaitValue(*members[1], path, "2");
}

TEST_F(Operations, ADrainStopsAndStartsReplicasThatAnAutoscalerHolds) {
  const auto members = JoinMembers({"", ""});
  const Kubelet first(*members[0]);
  const Kubelet second(*members[1]);
  const std::string path = "/apis/apps/v1/namespaces/default/deployments/web";
  const auto await_replicas = [&](const std::string& wanted) {
    Eventually("the members run " + wanted, [&] {
      return Read(*members[0], path, {"spec", "replicas"}) + "/" +
                 Read(*members[1], path, {"spec", "replicas"}) ==
             wanted;
    });
  };
  fed.Apply(Deployment("web", 4, "a"));
  fed.Kubectl({"annotate", "deployment/web",
               R"(federation.kubernetes.io/deployment-preferences={"clusters": {"*": {"weight": 1}}})"});
  await_replicas("2/2");
  fed.Kubectl({"autoscale", "deployment/web", "--max=9"});
  AwaitDelivery();
  fed.Kubefed({"drain", "oslo"});
  await_replicas("0/2");
  fed.Kubefed({"drain", "oslo", "--undo"});
  await_replicas("2/2");
}

TEST_F(Operations, AnUpdateThatIsTooLargeIsReportedAndTheOldCopyStays) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string path = ConfigMapPath("site");
  fed.Apply(ConfigMap("site", "1"));
  AwaitDelivery();
  const std::string uid = Uid(oslo, path);
  EXPECT_FALSE(
      fed.Try({"kubectl", "replace", "-f", "-"}, ConfigMap("site", std::string(4'000'000, 'x'))).Ok());

  // This fits in the hub, and is too large only once it is overridden.
  const std::string doubling =
      R"([{"clusters": [], "patch": [{"op": "copy", "from": "/data/value", "path": "/data/again"}]}])";
  EXPECT_TRUE(fed.Try({"kubectl", "replace", "-f", "-"},
                      ConfigMap("site", std::string(600'000, 'x'), Annotated(api::kOverrides, doubling)))
                  .Ok());
  EXPECT_THAT(AwaitState({"configmaps", "default", "site"}, "oslo", CopyState::kFailed),
              HasSubstr("Too long"));
  EXPECT_EQ(Read(oslo, path), "1");
  EXPECT_EQ(Uid(oslo, path), uid);
}

TEST_F(Operations, ANewClusterUnderADeadOnesNameGetsEverything) {
  const auto members = SharedMembers(2);
  FaultProxy proxy(members[0]->Endpoint());
  fed.Join("site", proxy.Endpoint());
  fed.Apply(ConfigMap("kept", "1") + ConfigMap("owed", "1"));
  AwaitDelivery();
  proxy.Refuse();
  fed.Kubectl({"delete", "configmap", "owed"});
  fed.Kubefed({"unjoin", "site", "--force", "--timeout=2s"});

  fed.Join("site", members[1]->Endpoint());
  AwaitDelivery();
  EXPECT_EQ(Read(*members[1], ConfigMapPath("kept")), "1");
  EXPECT_FALSE(members[1]->Api().Has(ConfigMapPath("owed")));
}

}  // namespace
}  // namespace kubefed::e2e
