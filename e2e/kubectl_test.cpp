// kubectl, unchanged and with no extra flags, against the hub.
#include <iterator>
#include <sstream>

#include <fmt/core.h>

#include "e2e/harness/fixture.h"
#include "federation/auth/certificates.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string Map(std::string_view name, std::string_view data) {
  return fmt::format(
      "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}, labels: {{app: shop}}}}\ndata: {{{}}}\n", name,
      data);
}

std::string Web(std::string_view strategy, std::string_view containers) {
  return fmt::format(R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  strategy: {}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec: {{containers: [{}]}}
)",
                     strategy, containers);
}

class Kubectl : public FederationTest {
 protected:
  // The words of `line` are the arguments.
  static Arguments Words(const std::string& line) {
    std::istringstream words("kubectl " + line);
    return {std::istream_iterator<std::string>(words), {}};
  }
  std::string Run(const std::string& line, const std::string& input = "") {
    return fed.Run(Words(line), input);
  }
  std::string Refusal(const std::string& line, const std::string& input = "") {
    const Output output = fed.Try(Words(line), input);
    EXPECT_FALSE(output.Ok()) << line;
    return output.err;
  }
  std::string Field(const std::string& object, const std::string& path) {
    return Run(fmt::format("get {} -o jsonpath={{{}}}", object, path));
  }
};

TEST_F(Kubectl, DiscoversAndExplains) {
  EXPECT_THAT(Run("version"), HasSubstr("Server Version: v1.34"));
  EXPECT_THAT(Run("api-resources"),
              AllOf(ContainsRegex("deployments +deploy +apps/v1"), HasSubstr("federation/v1beta1")));
  EXPECT_THAT(Run("explain deployment.spec"), ContainsRegex("replicas\\s+<integer>"));
  EXPECT_THAT(Run("get namespaces"), ContainsRegex("federation-system +Active"));
}

TEST_F(Kubectl, WorksThroughAScopedContext) {
  const std::string selector = R"(.metadata.annotations.federation\.alpha\.kubernetes\.io/cluster-selector)";
  fed.Kubefed({"context", "eu", "--clusters", "region=eu"});
  EXPECT_THAT(Run("--context eu explain secret"), HasSubstr("stringData"));
  Run("--context eu apply -f -", Map("a", ""));
  for (const char* command : {"apply -f -", "apply --server-side -f -", "replace -f -"}) {
    Run(command, Map("a", "k: v"));
    EXPECT_EQ(Field("cm/a", selector), "region=eu") << command;
  }
}

TEST_F(Kubectl, AppliesOnTheClientSide) {
  const std::string both = "{name: a, image: a}, {name: b, image: b}";
  EXPECT_THAT(fed.Apply(Web("{type: Recreate}", both)), HasSubstr("created"));
  EXPECT_THAT(fed.Apply(Web("{type: Recreate}", both)), HasSubstr("unchanged"));
  // kubectl sends a patch against the defaulted rollingUpdate each time, which must change nothing.
  for (int i = 0; i < 2; ++i) fed.Apply(Web("{type: RollingUpdate}", both));
  EXPECT_EQ(Field("deploy/web", ".metadata.generation"), "2");
  Run(R"(patch deploy web -p {"spec":{"strategy":{"rollingUpdate":{"maxSurge":2}}}})");
  const std::string changed = Web("{type: Recreate}", "{name: c, image: c}, {name: a, image: a}");
  EXPECT_THAT(fed.Try(Words("diff -f -"), changed).out, ContainsRegex("\\+ +type: Recreate"));
  EXPECT_THAT(fed.Apply(changed), HasSubstr("configured"));
  EXPECT_EQ(Field("deploy/web", ".spec.strategy"), R"({"type":"Recreate"})");
  EXPECT_EQ(Field("deploy/web", "..containers[*].name"), "c a");
  EXPECT_EQ(Run("diff -f -", changed), "");
  EXPECT_THAT(Refusal("apply -f -", Map("a", "") + "dat: {}"), HasSubstr(R"(unknown field "dat")"));
}

TEST_F(Kubectl, AppliesOnTheServerSideAlsoOverAClientSideApply) {
  fed.Apply(Map("a", "one: '1', two: '2'"));
  Run("apply --server-side -f -", Map("a", "one: '1', two: '2'"));
  EXPECT_THAT(fed.Try(Words("diff --server-side -f -"), Map("a", "one: '3'")).out,
              HasSubstr(R"(+  one: "3")"));
  Run("apply --server-side -f -", Map("a", "one: '3'"));
  EXPECT_EQ(Field("cm/a", ".data"), R"({"one":"3"})");
  EXPECT_THAT(Refusal("apply --server-side --field-manager=other -f -", Map("a", "one: '4'")),
              AllOf(HasSubstr(R"(conflict with "kubectl")"), HasSubstr(".data.one")));
  Run("apply --server-side --field-manager=other --force-conflicts -f -", Map("a", "one: '4'"));
  EXPECT_EQ(Field("cm/a", ".data.one"), "4");
}

TEST_F(Kubectl, AppliesListsAndKustomizationsAndPrunes) {
  fed.Apply(Map("a", "") + "---\n" + Map("b", ""));
  EXPECT_THAT(Run("apply --prune -l app=shop -f -", Map("a", "")), HasSubstr("configmap/b pruned"));
  fed.Apply("{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]}");
  EXPECT_EQ(Field("cm --chunk-size=1", ".items[*].metadata.name"), "a c");
  Run("apply -k " + SourcePath("e2e/testdata/kustomize"));
  EXPECT_EQ(Field("cm/" + Field("deploy/shop-web", "..configMapRef.name"), ".data.colour"), "green");
}

TEST_F(Kubectl, CreatesWithItsGenerators) {
  const auth::KeyPair pair = auth::MakeAuthority("shop", auth::Validity::For({}, std::chrono::hours(1)));
  struct Case {
    std::string command, object, path, value;
  };
  const std::vector<Case> cases = {
      {"create namespace shop", "ns/shop", ".status.phase", "Active"},
      {"create secret generic s --from-literal=k=v", "secret/s", ".data.k", "dg=="},
      {fmt::format("create secret tls t --cert={} --key={}", fed.Write("c", pair.certificate),
                   fed.Write("k", pair.key)),
       "secret/t", ".type", "kubernetes.io/tls"},
      {"create secret docker-registry d --docker-username=u --docker-password=p", "secret/d", ".type",
       "kubernetes.io/dockerconfigjson"},
      {"create configmap m --from-literal=k=v", "cm/m", ".data.k", "v"},
      {"create deployment web --image=web --replicas=0 --port=80", "deploy/web", ".spec.replicas", "0"},
      {"create ingress i --rule=a.example.com/*=web:80", "ing/i", "..service.port.number", "80"},
      {"create service clusterip c --tcp=80:http", "svc/c", "..targetPort", "http"},
      {"create role r --verb=get --resource=pods", "role/r", "..verbs", R"(["get"])"},
      {"create rolebinding b --role=r --user=u", "rolebinding/b", ".roleRef.name", "r"},
      {"create job j --image=job -- true", "job/j", "..command", R"(["true"])"},
      {"create serviceaccount robot", "sa/robot", ".metadata.name", "robot"},
      {"autoscale deployment web --max=5 --cpu=70%", "horizontalpodautoscalers.v1.autoscaling/web",
       ".spec.targetCPUUtilizationPercentage", "70"},
      {"expose deployment web", "svc/web", ".spec.selector.app", "web"},
  };
  for (const Case& c : cases) {
    Run(c.command);
    EXPECT_EQ(Field(c.object, c.path), c.value) << c.command;
  }
  // Each describer reads fields that a real server would have defaulted.
  Run("create cronjob c --image=job --schedule=@daily");
  EXPECT_THAT(Run("describe ns,secret,cm,deploy,ing,svc,role,rolebinding,job,cronjob,sa,hpa"),
              HasSubstr("robot"));
  EXPECT_THAT(Run("get all"),
              AllOf(ContainsRegex("deployment.apps/web +0/0"), ContainsRegex("service/web +ClusterIP")));
}

TEST_F(Kubectl, ChangesObjectsInEveryWay) {
  const std::string manifest = Web("{}", "{name: a, image: a}, {name: b, image: b}");
  Run("create -f -", manifest);
  fed.environment["KUBE_EDITOR"] = "sed -i s/image:.a/image:\\ edited/";
  struct Case {
    std::string command, path, value;
  };
  const std::vector<Case> cases = {
      {"edit deploy web", "..image", "edited b"},
      {"set image deploy/web b=newer", "..image", "edited newer"},
      {R"(patch deploy web -p {"spec":{"template":{"spec":{"containers":[{"name":"a","$patch":"delete"}]}}}})",
       "..image", "newer"},
      {R"(patch deploy web --type=merge -p {"spec":{"paused":true}})", ".spec.paused", "true"},
      {R"(patch deploy web --type=json -p [{"op":"remove","path":"/spec/paused"}])", ".spec.paused", ""},
      {R"(patch deploy web --subresource=status --type=merge -p {"status":{"replicas":1}})",
       ".status.replicas", "1"},
      {"label deploy web tier=front", ".metadata.labels.tier", "front"},
      {"annotate deploy web note=hello", ".metadata.annotations.note", "hello"},
      {"scale deploy web --replicas=3", ".spec.replicas", "3"},
      {"scale deploy web --current-replicas=3 --replicas=0", ".spec.replicas", "0"},
      {"replace -f -", "..image", "a b"},
  };
  for (const Case& c : cases) {
    Run(c.command, manifest);
    EXPECT_EQ(Field("deploy/web", c.path), c.value) << c.command;
  }
}

TEST_F(Kubectl, WatchesAndWaits) {
  fed.Apply(Map("a", ""));
  const Process all = fed.Spawn(Words("get cm -w --output-watch-events"));
  const Process one = fed.Spawn(Words("get cm a -w"));
  Process waiting = fed.Spawn(Words("wait cm/a --for=jsonpath={.data.k}=v"));
  const auto shows = [](const Process& process, const char* pattern) {
    Eventually(pattern, [&] { return testing::Value(process.Out(), ContainsRegex(pattern)); });
  };
  shows(all, "ADDED +a +0");
  shows(one, "a +0");
  fed.Apply(Map("a", "k: v"));
  EXPECT_THAT(waiting.Succeed(), HasSubstr("condition met"));
  shows(one, "a +1");
  Run("delete cm a");
  shows(all, "DELETED +a +1");
}

TEST_F(Kubectl, DeletesByEachPolicy) {
  for (const std::string policy : {"background", "foreground", "orphan"}) {
    Run("create namespace shop");
    Run("apply -n shop -f -", Map("a", "") + "---\n" + Map("b", ""));
    Run("delete -n shop cm a b --dry-run=server");
    Run("delete -n shop cm a --cascade=" + policy);
    EXPECT_EQ(Run("get cm -A -o name"), "configmap/b\n");
    Run("delete namespace shop --cascade=" + policy);
    EXPECT_EQ(Run("get cm -A -o name"), "");
  }
  EXPECT_THAT(Refusal("delete namespace default"), HasSubstr("may not be deleted"));
}

TEST_F(Kubectl, ShowsEventsAndSendsPodCommandsToTheMember) {
  Run("run p --image=p");
  fed.Apply(
      fmt::format("{{apiVersion: v1, kind: Event, metadata: {{name: e}}, type: Warning, message: too hot, "
                  "involvedObject: {{kind: Pod, namespace: default, name: p, uid: {}}}}}",
                  Field("pod/p", ".metadata.uid")));
  EXPECT_THAT(Run("events"), HasSubstr("too hot"));
  EXPECT_THAT(Run("describe pod p"), HasSubstr("too hot"));
  Run("create deployment web --image=web");
  for (const char* command : {"logs p", "exec p -- true", "logs deploy/web", "logs -l app=web",
                              "exec deploy/web -- true", "attach deploy/web", "port-forward deploy/web :80"})
    EXPECT_THAT(Refusal(command), HasSubstr("ask the member")) << command;
}

TEST_F(Kubectl, WorksWithCustomResources) {
  const auto gadget = [](std::string_view size) {
    return fmt::format(
        "{{apiVersion: operator.example.com/v1, kind: Gadget, metadata: {{name: g}}, spec: {{size: {}}}}}",
        size);
  };
  Run("apply -f " + SourcePath("e2e/testdata/operator/crds"));
  Run("wait --for=condition=Established crd/gadgets.operator.example.com");
  fed.Apply(gadget("1"));
  fed.Apply(gadget("7"));
  EXPECT_THAT(Run("get gadgets"), ContainsRegex("SIZE\ng +7"));
  EXPECT_THAT(Refusal("apply -f -", gadget("big")), HasSubstr("spec.size"));
  EXPECT_THAT(Run("explain gadget.spec.size"), HasSubstr("How many parts"));
  Run("delete crd gadgets.operator.example.com");
  EXPECT_THAT(Run("api-resources"), Not(HasSubstr("gadgets")));
}

TEST_F(Kubectl, AControllerManagerAggregatesClusterRoles) {
  const Process manager = fed.Spawn({"kube-controller-manager", "--kubeconfig", fed.KubeconfigPath(),
                                     "--controllers=clusterrole-aggregation", "--secure-port=0"});
  Run("create clusterrole whole --aggregation-rule=part=yes");
  Run("create clusterrole part --verb=get --resource=nodes");
  Run("label clusterrole part part=yes");
  Eventually("the rule is gathered", [&] { return Field("clusterrole/whole", "..resources[0]") == "nodes"; });
  Run("create clusterrole more --verb=get --resource=pods");
  Run("label clusterrole more part=yes");
  Run("delete clusterrole part");
  Eventually("the rule is replaced", [&] { return Field("clusterrole/whole", "..resources[0]") == "pods"; });
}

}  // namespace
}  // namespace kubefed::e2e
