#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "e2e/sync/kubelet.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::CopyState;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* kWeb = "/apis/apps/v1/namespaces/default/deployments/web";
constexpr const char* kEqually = R"({"clusters": {"*": {"weight": 1}}})";

// oslo is the canary, and paris can be cut off.
class Workloads : public SyncTest {
 protected:
  void SetUp() override {
    fed.Join(oslo, "ring=canary");
    fed.Join("paris", proxy.Endpoint());
  }

  // Puts an annotation into a manifest of Deployment's shape.
  static std::string With(std::string manifest, std::string_view key, std::string_view value) {
    const std::string opening = "metadata: {";
    return manifest.insert(manifest.find(opening) + opening.size(),
                           Annotated("federation.kubernetes.io/" + std::string(key), value) + ", ");
  }
  static std::string Job(const std::string& name, const std::string& image, const std::string& spec = "") {
    return fmt::format(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata: {{name: {}}}\nspec: {{template: {{spec: "
        "{{restartPolicy: Never, containers: [{{name: a, image: {}}}]}}}}, {}}}\n",
        name, image, spec);
  }
  static std::string Image(Member& member, const std::string& path) {
    return std::string(api::StringAt(
        api::ArrayAt(member.Api().Get(path), {"spec", "template", "spec", "containers"}).at(0), {"image"}));
  }

  void AwaitRollout(const std::string& object) {
    fed.Kubectl({"rollout", "status", object, "--timeout=40s"});
  }
  [[nodiscard]] bool RollsOutSoon(const std::string& object) {
    return fed.Try({"kubectl", "rollout", "status", object, "--timeout=1s"}).Ok();
  }
  std::string Field(const std::string& object, const std::string& path) {
    return fed.Kubectl({"get", object, "-o", "jsonpath={" + path + "}"});
  }
  void AwaitReplicas(int in_oslo, int in_paris) {
    Eventually(fmt::format("the shares are {} and {}", in_oslo, in_paris), [&] {
      return Read(oslo, kWeb, {"spec", "replicas"}) + "/" + Read(paris, kWeb, {"spec", "replicas"}) ==
             fmt::format("{}/{}", in_oslo, in_paris);
    });
  }

  const std::vector<Member*> members = SharedMembers(2);
  Member& oslo = *members[0];
  Member& paris = *members[1];
  FaultProxy proxy{paris.Endpoint()};
  Kubelet oslo_kubelet{oslo};
  Kubelet paris_kubelet{paris};
  const api::Key web{"deployments.apps", "default", "web"};
};

TEST_F(Workloads, ToolsSeeSuccessOnlyWhenEveryClusterIsHealthy) {
  paris_kubelet.Hold(true);
  fed.Apply(Deployment("web", 2, "a"));
  AwaitState(web, "oslo", CopyState::kSynced);
  EXPECT_FALSE(RollsOutSoon("deployment/web"));
  EXPECT_THAT(AwaitState(web, "paris", CopyState::kProgressing), HasSubstr("0 of 2"));
  const Output waited = fed.Try({"kubefed", "status", "--wait", "--timeout=300ms"});
  EXPECT_FALSE(waited.Ok());
  EXPECT_THAT(waited.err, testing::AllOf(HasSubstr("timed out"), HasSubstr("deployments.apps/web in paris")));
  paris_kubelet.Hold(false);
  AwaitRollout("deployment/web");
  fed.Kubectl({"wait", "--for=condition=Available", "deployment/web"});
  EXPECT_THAT(fed.Kubectl({"get", "deployment", "web"}), ContainsRegex("2/2 +2 +2"));
  EXPECT_EQ(Writes(oslo), 1) << "status causes no member write";

  fed.Kubectl({"--context", "oslo", "autoscale", "deployment", "web", "--max=9"});
  fed.Kubectl({"--context", "oslo", "scale", "deployment", "web", "--replicas=1"});
  fed.Kubectl({"set", "image", "deployment/web", "app=b"});
  AwaitRollout("deployment/web");
  EXPECT_EQ(Read(oslo, kWeb, {"status", "updatedReplicas"}), "1");
  EXPECT_EQ(Image(paris, kWeb), "b");

  proxy.Refuse();
  fed.Kubectl({"wait", "--for=condition=Available=False", "deployment/web"});
  EXPECT_FALSE(RollsOutSoon("deployment/web")) << "a member is silent";
  fed.Kubefed({"pause", "paris"});
  AwaitRollout("deployment/web");
  fed.Kubectl({"annotate", "deployment", "web", std::string(api::kClusterSelector) + "=nowhere",
               std::string(api::kConfirmRemovals) + "=2"});
  EXPECT_FALSE(RollsOutSoon("deployment/web")) << "none is selected";
}

TEST_F(Workloads, RolloutCommandsWorkFromTheHubsOwnRecords) {
  for (const auto& [kind, name] :
       {std::pair("Deployment", "web"), {"DaemonSet", "agent"}, {"StatefulSet", "db"}}) {
    const std::string object = fmt::format("{}/{}", kind, name);
    const std::string labels = fmt::format("{{app: {}}}", name);
    fed.Apply(fmt::format(
        "---\n{{apiVersion: apps/v1, kind: {0}, metadata: {{name: {1}}}, spec: {{revisionHistoryLimit: 1, "
        "selector: {{matchLabels: {2}}}, "
        "template: {{metadata: {{labels: {2}}}, spec: {{containers: [{{name: app, image: a}}]}}}}}}}}",
        kind, name, labels));
    AwaitRollout(object);
    fed.Kubectl({"set", "image", object, "app=b"});
    AwaitRollout(object);
    fed.Kubectl({"annotate", object, std::string(api::kClusterSelector) + "=ring"});
    AwaitRollout(object);
    fed.Kubectl({"rollout", "undo", object});
    AwaitRollout(object);
    EXPECT_EQ(fed.Kubectl({"--context", "oslo", "get", object, "-o", "jsonpath={..image}"}), "a");
    EXPECT_THAT(Field(object, ".metadata.annotations"), HasSubstr(R"(selector":"ring")"))
        << "undo keeps the placement";
    fed.Kubectl({"rollout", "restart", object});
    AwaitRollout(object);
    Eventually("the history is bounded", [&] {
      return testing::Value(fed.Kubectl({"rollout", "history", object}), ContainsRegex("CAUSE\n3 .*\n4 "));
    });
  }
  fed.Kubectl({"rollout", "pause", "deployment/web"});
  Eventually("it is paused", [&] { return Read(oslo, kWeb, {"spec", "paused"}) == "true"; });
  EXPECT_EQ(fed.Kubectl({"--context", "oslo", "get", "replicasets,controllerrevisions", "-l",
                         "federation.kubernetes.io/revision-of", "-o", "name"}),
            "");
  fed.Kubectl({"delete", "deployment/web", "daemonset/agent", "statefulset/db"});
  Eventually("the records go",
             [&] { return fed.Kubectl({"get", "replicasets,controllerrevisions", "-o", "name"}).empty(); });
}

TEST_F(Workloads, HelmWaitsForEveryClusterAndHooksRunOnceInEach) {
  fed.Write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
  fed.Write("shop/templates/web.yaml", Deployment("web", 1, "{{ .Values.image }}"));
  std::string hook = Job("migrate", "a");
  hook.insert(hook.find("name: migrate"),
              "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}, ");
  fed.Write("shop/templates/hook.yaml", hook);
  const std::string chart = fed.Home() / "shop";
  fed.Helm({"install", "shop", chart, "--set", "image=a", "--wait", "--timeout=40s"});
  for (Member* member : members) EXPECT_EQ(Read(*member, kWeb, {"status", "availableReplicas"}), "1");
  EXPECT_EQ(oslo_kubelet.Runs() * 10 + paris_kubelet.Runs(), 11);

  paris_kubelet.Hold(true);
  EXPECT_FALSE(
      fed.Try({"helm", "upgrade", "shop", chart, "--set", "image=b", "--wait", "--timeout=2s"}).Ok());
  paris_kubelet.Hold(false);
  fed.Helm({"upgrade", "shop", chart, "--set", "image=c", "--wait=legacy", "--timeout=40s"});
  EXPECT_EQ(fed.Kubectl({"--context", "paris", "get", "deployment", "web", "-o",
                         "jsonpath={.status.updatedReplicas}{.status.availableReplicas}"}),
            "11");

  Member tokyo("tokyo");
  fed.Join(tokyo);
  EXPECT_THAT(fed.Kubefed({"status", "--release", "shop", "--delivered"}),
              testing::EndsWith("Install hooks that never ran in tokyo: migrate\n"));
}

TEST_F(Workloads, ReplicasAreDividedFailOverReturnAndDrain) {
  fed.Apply(With(Deployment("web", 4, "a"), "deployment-preferences", kEqually));
  AwaitRollout("deployment/web");
  AwaitReplicas(2, 2);
  EXPECT_EQ(Field("deployment/web", ".status.availableReplicas"), "4");
  EXPECT_THAT(fed.Kubefed({"status", "deployment/web"}), ContainsRegex("paris +Synced +2"));

  fed.Kubectl({"annotate", "cluster", "paris", std::string(api::kFailoverAfter) + "=1s"});
  proxy.Refuse();
  AwaitReplicas(4, 2);
  Eventually("they serve", [&] { return Read(oslo, kWeb, {"status", "availableReplicas"}) == "4"; });
  // It comes back with its Pods lost, to a hub that has restarted.
  paris_kubelet.Hold(true);
  paris.Api().Delete("/api/v1/namespaces/default/pods");
  fed.KillHub();
  proxy.Heal();
  fed.StartHub();
  Consistently("up comes before down", [&] { return Read(oslo, kWeb, {"spec", "replicas"}) == "4"; }, 2s);
  paris_kubelet.Hold(false);
  AwaitReplicas(2, 2);

  oslo_kubelet.Hold(true);
  Process drain = fed.Spawn({"kubefed", "drain", "paris"});
  AwaitReplicas(4, 2);
  Consistently("the drain waits for health",
               [&] { return drain.Running() && Read(paris, kWeb, {"spec", "replicas"}) == "2"; });
  oslo_kubelet.Hold(false);
  drain.Succeed();
  EXPECT_EQ(fed.Kubectl({"--context", "paris", "get", "pods", "-o", "name"}), "");
  AwaitRollout("deployment/web");
  fed.Kubefed({"drain", "paris", "--undo"});
  AwaitReplicas(2, 2);
}

TEST_F(Workloads, AStatefulSetThatDeletesClaimsOnScalingCannotBeDivided) {
  const auto database = [](std::string_view policy) {
    return With(fmt::format(R"(apiVersion: apps/v1
kind: StatefulSet
metadata: {{name: db}}
spec:
  persistentVolumeClaimRetentionPolicy: {{whenScaled: {}}}
  selector: {{matchLabels: {{app: db}}}}
  template: {{metadata: {{labels: {{app: db}}}}, spec: {{containers: [{{name: a, image: a}}]}}}}
)",
                            policy),
                "stateful-set-preferences", kEqually);
  };
  const auto refusal = [&](const std::string& manifest) {
    fed.Write("db.yaml", manifest);
    return fed.Try({"kubectl", "apply", "-f", fed.Home() / "db.yaml"}).err;
  };
  EXPECT_THAT(refusal(database("Delete")), HasSubstr("would delete their claims"));
  fed.Apply(database("Retain"));
  EXPECT_THAT(
      fed.Try(
             {"kubectl", "annotate", "statefulset", "db",
              std::string(api::kOverrides) +
                  R"(=[{"clusters": "ring", "patch": {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}}])"})
          .err,
      HasSubstr("would delete their claims"));
}

TEST_F(Workloads, AWorkloadThatStaysInTheHubFromNowOnIsNoLongerAvailable) {
  fed.Apply(Deployment("web", 1, "a"));
  AwaitRollout("deployment/web");
  fed.Kubectl({"annotate", "deployment", "web", std::string(api::kHubOnly) + "=true"});
  AwaitGone(oslo, kWeb);
  Eventually("its status says so", [&] {
    return Field("deployment/web", ".status.conditions[0].status") == "False" &&
           Field("deployment/web", ".status.availableReplicas") == "0";
  });
}

TEST_F(Workloads, AJobRunsEachCompletionOnceAndNeverAgain) {
  const std::string path = "/apis/batch/v1/namespaces/default/jobs/batch";
  paris_kubelet.Hold(true);
  fed.Apply(With(Job("batch", "a", "completions: 5, parallelism: 1, ttlSecondsAfterFinished: 3600"),
                 "job-preferences", kEqually));
  AwaitState({"jobs.batch", "default", "batch"}, "oslo", CopyState::kSynced);
  Eventually("one part is counted",
             [&] { return Field("job/batch", ".status.succeeded") == std::to_string(oslo_kubelet.Runs()); });
  EXPECT_EQ(Field("job/batch", ".status.conditions"), "") << "the other part has yet to run";
  fed.KillHub();
  oslo.Api().Delete(path);
  AwaitGone(oslo, path);
  fed.StartHub();
  paris_kubelet.Hold(false);
  fed.Kubectl({"wait", "--for=condition=Complete", "job/batch"});
  EXPECT_EQ(Field("job/batch", ".status.succeeded"), "5");
  paris.Api().Delete(path);
  AwaitGone(paris, path);
  Consistently("it is not run again", [&] { return !oslo.Api().Has(path) && !paris.Api().Has(path); });
  EXPECT_EQ(oslo_kubelet.Runs() + paris_kubelet.Runs(), 5);

  fed.Apply(Job("brief", "a", "ttlSecondsAfterFinished: 0") + Job("doomed", "broken", "backoffLimit: 0"));
  fed.Kubectl({"wait", "--for=condition=Failed", "job/doomed"});
  fed.Kubectl({"wait", "--for=delete", "job/brief"});
  Eventually("each has run once in each cluster",
             [&] { return oslo_kubelet.Runs() + paris_kubelet.Runs() == 9; });
}

TEST_F(Workloads, WavesGoInTurnAndHaltOnAFailure) {
  const auto version = [&](const std::string& image, int deadline) {
    return With(Deployment("web", 1, image), "rollout", R"({"waves": ["ring=canary"], "soak": "1s"})") +
           fmt::format("  progressDeadlineSeconds: {}\n", deadline);
  };
  fed.Apply(Deployment("web", 1, "a"));
  AwaitRollout("deployment/web");
  fed.Apply(version("broken", 1));
  EXPECT_THAT(fed.Try({"kubectl", "rollout", "status", "deployment/web", "--timeout=30s"}).err,
              HasSubstr("exceeded its progress deadline"));
  EXPECT_THAT(AwaitState(web, "paris", CopyState::kPending), HasSubstr("wave 1 has halted in oslo"));
  EXPECT_EQ(Image(paris, kWeb), "a");

  fed.KillHub();
  fed.Kubectl({"--context", "paris", "set", "image", "deployment/web", "app=drift"});
  fed.StartHub();
  Eventually("the previous revision is repaired", [&] { return Image(paris, kWeb) == "a"; });

  fed.Apply(version("b", 600));
  Eventually("the canary is first again", [&] { return Image(oslo, kWeb) == "b"; });
  Consistently("it soaks", [&] { return Image(paris, kWeb) == "a"; }, 500ms);
  AwaitRollout("deployment/web");
  EXPECT_EQ(Image(paris, kWeb), "b");
}

TEST_F(Workloads, OtherKindsReportTheirCombinedStatus) {
  fed.Apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}})");
  fed.Hub().CreateAll(Deployment("web", 1, "a") +
                      With(R"(---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: one}
spec: {minReplicas: 4, maxReplicas: 12, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: one}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: one}
spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
)",
                           "hpa-preferences",
                           R"({"clusters": {"oslo": {"weight": 3}, "paris": {"weight": 1}}})"));
  AwaitDelivery();
  const std::string autoscaler = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/one";
  EXPECT_EQ(
      Read(oslo, autoscaler, {"spec", "minReplicas"}) + "-" + Read(oslo, autoscaler, {"spec", "maxReplicas"}),
      "3-9");

  const auto report = [&](Member& member, const std::string& day, const std::string& active) {
    Patch(member.Api(), "/apis/example.com/v1/namespaces/default/widgets/one/status",
          "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}");
    Patch(member.Api(), "/api/v1/namespaces/default/persistentvolumeclaims/one/status",
          "status: {phase: Bound}");
    Patch(member.Api(), "/apis/batch/v1/namespaces/default/cronjobs/one/status",
          "status: {lastScheduleTime: '2027-01-" + day + "T00:00:00Z'}");
    Patch(member.Api(), autoscaler + "/status",
          "status: {currentReplicas: 2, desiredReplicas: 3, conditions: [{type: ScalingActive, status: '" +
              active + "'}]}");
  };
  report(oslo, "09", "True");
  fed.Kubectl({"wait", "--for=condition=Ready=False", "widget/one"});
  EXPECT_EQ(Field("pvc/one", ".status.phase"), "Pending");
  report(paris, "02", "False");
  fed.Kubectl({"wait", "--for=condition=Ready", "widget/one"});
  fed.Kubectl({"wait", "--for=jsonpath={.status.phase}=Bound", "pvc/one"});
  fed.Kubectl({"wait", "--for=condition=ScalingActive=False", "hpa/one"});
  fed.Kubectl({"wait", "--for=jsonpath={.status.currentHealthy}=2", "pdb/one"});
  EXPECT_EQ(Field("hpa/one", ".status.desiredReplicas") + Field("cronjob/one", ".status.lastScheduleTime"),
            "62027-01-09T00:00:00Z");
  fed.Kubefed({"status", "--wait"});
}

TEST_F(Workloads, AClusterThatWaitsForItsWaveSeesNoPartOfAnEditButAHigherCount) {
  const auto staged = [](int replicas, const std::string& image) {
    return With(Deployment("web", replicas, image), "rollout", R"({"waves": ["ring=canary"], "soak": "1h"})");
  };
  const auto annotate = [&](const std::string& annotation) {
    fed.Kubectl({"annotate", "deployment/web", "--overwrite", "federation.kubernetes.io/" + annotation});
  };
  const auto expect_shares_stay = [&](int in_oslo, int in_paris) {
    AwaitReplicas(in_oslo, in_paris);
    Consistently("paris waits",
                 [&] { return Read(paris, kWeb, {"spec", "replicas"}) == std::to_string(in_paris); });
  };
  fed.Apply(Deployment("web", 4, "a"));
  AwaitRollout("deployment/web");
  fed.Apply(staged(4, "b"));
  annotate(fmt::format("deployment-preferences={}", kEqually));
  expect_shares_stay(2, 4);
  fed.Kubectl({"scale", "deployment/web", "--replicas=6"});
  AwaitReplicas(3, 6);
  EXPECT_EQ(Image(paris, kWeb), "a");

  annotate("rollout-");
  AwaitReplicas(3, 3);
  fed.Apply(staged(0, "b"));
  expect_shares_stay(0, 3);
  fed.KillHub();
  fed.StartHub();
  annotate("deployment-preferences-");
  expect_shares_stay(0, 3);
}

TEST_F(Workloads, AHookIsCreditedToItsOwnReleaseWhileAnotherInstallIsPending) {
  for (const std::string name : {"alpha", "beta"}) {
    fed.Write(name + "/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}");
    std::string hook = Job("seed-" + name, "a");
    hook.insert(hook.find("name: seed"), Annotated("helm.sh/hook", "pre-install") + ", ");
    fed.Write(name + "/templates/all.yaml", hook + ConfigMap(name, "1"));
  }
  fed.Kubefed({"pause", "paris"});
  oslo_kubelet.Hold(true);
  Process alpha = fed.Spawn({"helm", "install", "alpha", fed.Home() / "alpha"});
  Process beta = fed.Spawn({"helm", "install", "beta", fed.Home() / "beta"});
  for (const std::string name : {"alpha", "beta"})
    Eventually("both hooks run",
               [&] { return oslo.Api().Has("/apis/batch/v1/namespaces/default/jobs/seed-" + name); });
  oslo_kubelet.Hold(false);
  alpha.Succeed();
  beta.Succeed();
  for (const std::string name : {"alpha", "beta"})
    EXPECT_THAT(fed.Kubefed({"status", "--release", name}),
                HasSubstr("never ran in paris: seed-" + name + "\n"));
}

}  // namespace
}  // namespace kubefed::e2e
