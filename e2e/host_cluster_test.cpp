#include <boost/algorithm/string/replace.hpp>

#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kDeployment = "/apis/apps/v1/namespaces/federation-system/deployments/kubefed-fleet";
constexpr const char* kService = "/api/v1/namespaces/federation-system/services/kubefed-fleet";
constexpr const char* kClaim = "/api/v1/namespaces/federation-system/persistentvolumeclaims/kubefed-fleet";

// A real API server is the host. There is no kubelet or cloud, so the test plays their parts.
class HostCluster : public testing::Test {
 protected:
  HostCluster() { machine.AddContext("host", proxy.Endpoint()); }

  static Arguments Init(const Arguments& flags) {
    Arguments command{
        "kubefed", "init", "fleet", "--host-cluster-context", "host", "--image", "example.com/kubefed:v1"};
    command.insert(command.end(), flags.begin(), flags.end());
    return command;
  }
  static Arguments InitOnNodePort() {
    return Init({"--api-server-service-type", "NodePort", "--api-server-advertise-address", "127.0.0.1",
                 "--no-start"});
  }
  static Arguments Destroy() { return {"kubefed", "destroy", "fleet", "--host-cluster-context", "host"}; }

  api::Json PodSpec() { return host.Api().Get(kDeployment).at("spec").at("template").at("spec"); }

  // Runs the pod's own command, with folders for its volumes and its Secret's files in one of them.
  Process RunPod(uint16_t port) {
    const api::Json pod = PodSpec();
    const api::Json& container = pod.at("containers").at(0);
    auto command = api::FromJson<Arguments>(container.at("command"));
    for (const api::Json& mount : api::ArrayAt(container, {"volumeMounts"})) {
      const std::string folder = node_.Home() / api::StringAt(mount, {"name"});
      const std::string_view path = api::StringAt(mount, {"mountPath"});
      if (path == "/tmp") continue;
      for (std::string& word : command) boost::replace_first(word, path, folder);
    }
    for (const api::Json& volume : api::ArrayAt(pod, {"volumes"})) {
      const std::string_view secret = api::StringAt(volume, {"secret", "secretName"});
      if (secret.empty()) continue;
      for (const auto& [file, content] : api::StringMapAt(
               host.Api().Get(fmt::format("{}/secrets/{}", kSystemNamespacePath, secret)), {"data"}))
        node_.Write(fmt::format("{}/{}", api::StringAt(volume, {"name"}), file),
                    base::DecodeBase64(content).value());
    }
    host.Api().MergePatch(std::string(kClaim) + "/status", api::ParseYaml("status: {phase: Bound}"));
    command.insert(command.end(), {"--listen", fmt::format("127.0.0.1:{}", port)});
    return node_.Spawn(command);
  }

  // What the claim's controller does once no pod uses it.
  void ReleaseClaim() {
    if (host.Api().Has(kClaim)) host.Api().MergePatch(kClaim, api::ParseYaml("metadata: {finalizers: null}"));
  }

  void ExpectNothingLeft() {
    Eventually("the host is as it was", [&] { return ChangesSince(before_, host.Endpoint()).empty(); });
    EXPECT_THAT(client::Kubeconfig({machine.KubeconfigPath()}).Contexts(), ElementsAre("host"));
  }

  Member& host = *SharedMembers(1).front();
  FaultProxy proxy{host.Endpoint()};
  Workstation machine;

 private:
  Workstation node_;
  Snapshot before_ = TakeSnapshot(host.Endpoint());
};

TEST_F(HostCluster, RunsAHubBehindALoadBalancerThatCanJoinItsOwnHost) {
  const uint16_t port = FreePort();
  Process init = machine.Spawn(Init({"--api-server-port", std::to_string(port)}));
  const auto shows = [&](const char* text) { Eventually(text, [&] { return init.Err().contains(text); }); };
  shows("the Service has no address");
  host.Api().MergePatch(std::string(kService) + "/status",
                        api::ParseYaml("status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}}"));
  shows("the Deployment has no pod yet");
  std::optional<Process> pod = RunPod(port);
  init.Succeed();

  const client::Endpoint endpoint = machine.EndpointOf("fleet");
  ApiClient kubelet({.server = endpoint.server, .insecure_skip_tls_verify = true});
  const api::Json container = PodSpec().at("containers").at(0);
  for (const char* probe : {"startupProbe", "livenessProbe", "readinessProbe"})
    EXPECT_TRUE(
        kubelet.Send({.target = std::string(api::StringAt(container, {probe, "httpGet", "path"}))}).Ok())
        << probe;
  EXPECT_THAT(machine.Run({"kubefed", "credentials", "auditor"}), HasSubstr("auditor@fleet"));

  // A new pod finds the data, and init keeps the federation.
  ApiClient(endpoint).CreateAll(MapManifest("kept"));
  pod.reset();
  pod = RunPod(port);
  machine.Run(Init({"--api-server-port", std::to_string(port)}));
  EXPECT_TRUE(ApiClient(endpoint).Has(MapPath("kept")));

  const Snapshot hosting = TakeSnapshot(host.Endpoint());
  machine.Run({"kubefed", "join", "host"});
  Eventually("the copy arrives", [&] { return host.Api().Has(MapPath("kept")); });
  machine.Run({"kubefed", "unjoin", "host", "--delete-copies"});
  EXPECT_THAT(ChangesSince(hosting, host.Endpoint()), IsEmpty());

  ApiClient(endpoint).Delete(MapPath("kept"));
  machine.Run({"kubefed", "join", "host"});
  ReleaseClaim();
  machine.Run({"kubefed", "destroy", "fleet"});
  ExpectNothingLeft();
}

TEST_F(HostCluster, ItsPodIsRestrictedAndItsWaitSaysWhyThePodDoesNotRun) {
  host.Api().CreateAll(
      "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: "
      "127.0.0.1}]}}");
  machine.Run(Init({"--api-server-service-type", "NodePort", "--no-start"}));
  const auto node_port = api::IntAt(host.Api().Get(kService).at("spec").at("ports").at(0), {"nodePort"});
  EXPECT_EQ(machine.EndpointOf("fleet").server, fmt::format("https://127.0.0.1:{}", *node_port));

  host.Api().MergePatch(
      kSystemNamespacePath,
      api::ParseYaml("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"));
  host.Api().CreateAll("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}",
                       "federation-system");
  api::Json pod = host.Api().Get(kDeployment).at("spec").at("template");
  api::Ensure(pod, {"metadata", "name"}) = "hub";
  const std::string pods = std::string(kSystemNamespacePath) + "/pods";
  host.Api().Create(pods, pod);
  host.Api().MergePatch(
      pods + "/hub/status",
      api::ParseYaml(
          "status: {containerStatuses: [{name: hub, state: {waiting: {reason: ImagePullBackOff}}}]}"));
  EXPECT_THAT(FailureOf(machine, Init({"--api-server-service-type", "NodePort", "--timeout", "1s"})),
              AllOf(HasSubstr("timed out"), HasSubstr("ImagePullBackOff")));
}

TEST_F(HostCluster, ChangesNothingOnADryRunOrWithBadFlags) {
  machine.Run(Init({"--dry-run"}));
  EXPECT_THAT(FailureOf(machine, Init({"--etcd-pv-capacity", "lots"})), HasSubstr("not a size"));
  EXPECT_THAT(FailureOf(machine, Init({"--listen", ":6443"})), HasSubstr("on this machine"));
  ExpectNothingLeft();
}

TEST_F(HostCluster, InitKilledAfterAnyWriteIsFinishedByItselfOrUndoneByDestroy) {
  int write = 1;
  for (; KillAfterWrite(write, machine, InitOnNodePort(), {&proxy}); ++write) {
    SCOPED_TRACE(write);
    ReleaseClaim();
    machine.Run(Destroy());
    ExpectNothingLeft();

    ASSERT_TRUE(KillAfterWrite(write, machine, InitOnNodePort(), {&proxy}));
    machine.Run(InitOnNodePort());
    EXPECT_TRUE(host.Api().Has(kDeployment));
    ReleaseClaim();
    // Destroy is killed after each of its writes too.
    while (KillAfterWrite(1, machine, Destroy(), {&proxy})) continue;
    ExpectNothingLeft();
  }
  EXPECT_EQ(write - 1, 5);
}

TEST_F(HostCluster, AsksForNoUidWhereOpenShiftAssignsOne) {
  machine.Run(InitOnNodePort());
  EXPECT_THAT(api::Serialize(PodSpec()), HasSubstr(R"("runAsUser":65532)"));
  proxy.SetRule([](const ProxiedRequest& request) {
    return request.Mentions("/apis/security.openshift.io")
               ? Fault{.action = Fault::Action::kAnswer, .code = 200, .body = R"({"kind": "APIGroup"})"}
               : Fault();
  });
  machine.Run(InitOnNodePort());
  EXPECT_THAT(api::Serialize(PodSpec()),
              AllOf(testing::Not(HasSubstr("65532")), HasSubstr(R"("runAsNonRoot":true)")));
}

}  // namespace
}  // namespace kubefed::e2e
