#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kWeb = "/apis/apps/v1/namespaces/default/deployments/web";
constexpr const char* kService = "/api/v1/namespaces/default/services/web";

class MemberFields : public SyncTest {
 protected:
  // As a webhook or a controller in the member would.
  void PatchInMember(const std::string& object, const std::string& patch,
                     const std::string& type = "strategic") {
    fed.Kubectl(
        {"--context", "oslo", "patch", object, "--type", type, "--field-manager=local-tool", "-p", patch});
  }
  void AwaitField(const std::string& path, api::JsonPath field,
                  const testing::Matcher<std::string>& matcher) {
    Eventually(path + " " + testing::DescribeMatcher<std::string>(matcher),
               [&] { return matcher.Matches(Read(oslo, path, field)); });
  }
  // The member has just changed something that is its own.
  void ExpectNoAnswer() {
    oslo.ForgetRequests();
    Consistently("the hub leaves it be", [&] { return Writes(oslo) == 0; }, std::chrono::milliseconds(700));
  }

  Member& oslo = *JoinMembers({""})[0];
};

TEST_F(MemberFields, AnAutoscalerKeepsItsReplicas) {
  fed.Apply(Deployment("web", 2, "a"));
  AwaitDelivery();
  fed.Kubectl({"--context", "oslo", "autoscale", "deployment", "web", "--max=9"});
  for (const char* replicas : {"0", "5"}) {
    fed.Kubectl({"--context", "oslo", "scale", "deployment", "web", "--replicas", replicas});
    ExpectNoAnswer();
  }
  fed.Apply(Deployment("web", 2, "b"));
  AwaitField(kWeb, {"spec", "template"}, HasSubstr(R"("image":"b")"));
  EXPECT_EQ(Read(oslo, kWeb, {"spec", "replicas"}), "5");
  fed.Kubectl({"--context", "oslo", "scale", "deployment", "web", "--replicas=6"});
  ExpectQuietRestart(oslo);
  fed.Kubectl({"--context", "oslo", "delete", "hpa", "web"});
  AwaitField(kWeb, {"spec", "replicas"}, "2");
}

TEST_F(MemberFields, ASidecarStaysThroughEditsAndRepairs) {
  const std::string container = "env: [{name: A, value: one}], resources: {requests: {cpu: '0.5'}}";
  fed.Apply(Deployment("web", 1, "a", container));
  AwaitDelivery();
  PatchInMember("deployment/web", "spec: {template: {spec: {containers: [{name: sidecar, image: mesh}]}}}");
  ExpectNoAnswer();
  ExpectQuietRestart(oslo);
  PatchInMember("deployment/web",
                "spec: {template: {spec: {containers: [{name: app, env: [{name: A, value: null, valueFrom: "
                "{fieldRef: {fieldPath: metadata.name}}}]}]}}}");
  AwaitField(kWeb, {"spec", "template"}, AllOf(HasSubstr(R"("value":"one")"), HasSubstr("sidecar")));
  // The member has defaulted a rolling update, which this type forbids.
  fed.Apply(Deployment("web", 1, "b", container) + "  strategy: {type: Recreate}\n");
  AwaitField(kWeb, {"spec"}, AllOf(HasSubstr(R"("image":"b")"), HasSubstr("Recreate"), HasSubstr("sidecar")));
}

TEST_F(MemberFields, WhatAWebhookInjectsCausesNoWrites) {
  FaultProxy webhook(oslo.Endpoint());
  webhook.SetRule([](const ProxiedRequest& request) {
    const api::Json review = api::ParseJson(request.body);
    const bool injected =
        api::ArrayAt(review, {"request", "object", "spec", "template", "spec", "containers"}).size() > 1;
    const std::string_view patch =
        injected
            ? "[]"
            : R"([{"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "sidecar", "image": "mesh"}}])";
    return Fault{
        .action = Fault::Action::kAnswer,
        .code = 200,
        .body = fmt::format(R"({{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response":
                   {{"uid": "{}", "allowed": true, "patchType": "JSONPatch", "patch": "{}"}}}})",
                            api::StringAt(review, {"request", "uid"}), base::EncodeBase64(patch))};
  });
  oslo.Api().CreateAll(fmt::format(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{name: mesh}}
webhooks:
  - name: mesh.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {{url: "{}", caBundle: {}}}
    rules: [{{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}}])",
                                   webhook.Endpoint().server,
                                   base::EncodeBase64(webhook.Endpoint().authority)));
  Eventually("the webhook is in force", [&] {
    return testing::Value(fed.Kubectl({"--context", "oslo", "create", "deployment", "probe", "--image=a",
                                       "--dry-run=server", "-o", "yaml"}),
                          HasSubstr("sidecar"));
  });

  fed.Apply(Deployment("web", 1, "a"));
  AwaitField(kWeb, {"spec", "template"}, HasSubstr("sidecar"));
  AwaitDelivery();
  Consistently("one write is all", [&] { return Writes(oslo) <= 1; });
  ExpectQuietRestart(oslo);
  PatchInMember("deployment/web", "spec: {template: {spec: {containers: [{name: app, image: drift}]}}}");
  AwaitField(kWeb, {"spec", "template"}, AllOf(HasSubstr(R"("image":"a")"), HasSubstr("sidecar")));
}

TEST_F(MemberFields, AServiceKeepsItsAddressesAndGetsItsPortBack) {
  const auto service = [](int target) {
    return fmt::format(
        "{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{type: NodePort, ports: [{{name: "
        "http, port: 80, targetPort: {}}}]}}}}",
        target);
  };
  fed.Apply(service(8080));
  AwaitDelivery();
  const std::string address = Read(oslo, kService, {"spec", "clusterIP"});
  const std::string node_port =
      fed.Kubectl({"--context", "oslo", "get", "service", "web", "-o", "jsonpath={.spec.ports[0].nodePort}"});
  PatchInMember("service/web",
                "[{op: replace, path: /spec/ports/0/port, value: 81}, {op: add, path: /spec/ports/-, value: "
                "{name: local, port: 99}}]",
                "json");
  AwaitField(kService, {"spec", "ports"}, AllOf(HasSubstr(R"("port":80)"), Not(HasSubstr(R"("port":81)"))));
  fed.Apply(service(9090));
  AwaitField(kService, {"spec", "ports"}, AllOf(HasSubstr("9090"), HasSubstr(node_port), HasSubstr("local")));
  EXPECT_EQ(Read(oslo, kService, {"spec", "clusterIP"}), address);
}

TEST_F(MemberFields, DriftThatCameWhileTheHubWasDownIsRepaired) {
  const std::string policy = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/deny";
  fed.Apply(ConfigMap("edited", "1") + ConfigMap("emptied", "1") + ConfigMap("deleted", "1") +
            ConfigMap("restored", "1") +
            "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: "
            "{podSelector: {}, policyTypes: [Ingress]}}");
  AwaitDelivery();
  fed.KillHub();
  Patch(oslo.Api(), ConfigMapPath("edited"), "data: {value: '2', local: kept}");
  Patch(oslo.Api(), ConfigMapPath("emptied"), "data: null");
  oslo.Api().Delete(ConfigMapPath("deleted"));
  Patch(oslo.Api(), policy, "spec: {ingress: [{}]}");
  // Other data under the old managedFields, which only the sweep can notice.
  api::Json fields;
  api::Ensure(fields, {"metadata", "managedFields"}) =
      api::ArrayAt(oslo.Api().Get(ConfigMapPath("restored")), {"metadata", "managedFields"});
  Patch(oslo.Api(), ConfigMapPath("restored"), "data: {value: '2'}");
  oslo.Api().MergePatch(ConfigMapPath("restored"), fields);
  fed.StartHub();
  for (const char* name : {"edited", "emptied", "deleted", "restored"})
    AwaitValue(oslo, ConfigMapPath(name), "1");
  EXPECT_EQ(Read(oslo, ConfigMapPath("edited"), {"data", "local"}), "kept");
  AwaitField(policy, {"spec", "ingress"}, "");
}

TEST_F(MemberFields, WhatControllersFillInSurvivesAnEdit) {
  const auto manifest = [](const std::string& turn) {
    return fmt::format(R"(
{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{turn: {0}}}}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: app}}, secrets: [{{name: {0}}}], imagePullSecrets: [{{name: {0}}}]}}
---
apiVersion: v1
kind: Secret
metadata: {{name: token, labels: {{turn: {0}}}, annotations: {{kubernetes.io/service-account.name: app}}}}
type: kubernetes.io/service-account-token
stringData: {{token: from-another-cluster}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: sum, labels: {{turn: {0}}}}}
aggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{rbac.authorization.k8s.io/aggregate-to-view: "true"}}}}]}}
rules: []
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: check, labels: {{turn: {0}}}}}
webhooks:
  - {{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {{caBundle: "", service: {{name: a, namespace: b}}}}}}
)",
                       turn);
  };
  const Process controllers = oslo.RunControllers({"serviceaccount-token", "clusterrole-aggregation"});
  const std::string account = "/api/v1/namespaces/default/serviceaccounts/app";
  const std::string token = "/api/v1/namespaces/default/secrets/token";
  const std::string role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/sum";
  fed.Apply("---" + manifest("first"));
  AwaitField(token, {"data", "token"}, testing::StartsWith("ZXlK"));
  AwaitField(role, {"rules"}, HasSubstr("pods"));
  AwaitDelivery();
  const std::string issued = Read(oslo, token, {"data", "token"});
  PatchInMember("namespace/shop",
                "metadata: {labels: {istio-injection: enabled}, ownerReferences: [{apiVersion: v1, kind: "
                "Node, name: a, uid: b}]}");
  PatchInMember("serviceaccount/app",
                "secrets: [{name: local}]\nimagePullSecrets: [{name: first}, {name: local}]");
  PatchInMember("validatingwebhookconfiguration/check",
                "webhooks: [{name: a.example.com, clientConfig: {caBundle: bG9jYWw=}}]");
  ExpectNoAnswer();

  fed.Apply("---" + manifest("second"));
  ExpectQuietRestart(oslo);
  EXPECT_THAT(Read(oslo, "/api/v1/namespaces/shop", {"metadata"}),
              AllOf(HasSubstr(R"("turn":"second")"), HasSubstr(R"("istio-injection":"enabled")"),
                    HasSubstr(R"("kind":"Node")")));
  for (const char* list : {"secrets", "imagePullSecrets"})
    EXPECT_THAT(Read(oslo, account, {list}),
                AllOf(HasSubstr("local"), HasSubstr("second"), Not(HasSubstr("first"))));
  EXPECT_EQ(Read(oslo, token, {"data", "token"}), issued);
  EXPECT_THAT(Read(oslo, role, {"rules"}), HasSubstr("pods"));
  EXPECT_THAT(
      Read(oslo, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/check", {"webhooks"}),
      HasSubstr("bG9jYWw="));
}

TEST_F(MemberFields, AnImmutableFieldIsReportedAndNothingIsRecreated) {
  const auto pod = [](const std::string& turn, const std::string& command) {
    return fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: one, labels: {{turn: {}}}}}, spec: {{tolerations: "
        "[{{key: a, operator: Exists}}], containers: [{{name: app, image: a, command: [{}]}}]}}}}",
        turn, command);
  };
  const std::string path = "/api/v1/namespaces/default/pods/one";
  // Admission adds resources, tolerations and a token's volume.
  oslo.Api().CreateAll("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}");
  oslo.Api().CreateAll(
      "{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, "
      "default: {cpu: 1}}]}}");
  fed.Apply(pod("first", "run"));
  AwaitDelivery();
  const std::string uid = Uid(oslo, path);
  fed.Apply(pod("second", "run"));
  AwaitField(path, {"metadata", "labels", "turn"}, "second");
  ExpectQuietRestart(oslo);

  fed.Apply(pod("second", "walk"));
  EXPECT_THAT(AwaitState({"pods", "default", "one"}, "oslo", CopyState::kFailed),
              HasSubstr("pod updates may not change"));
  Consistently("it is not retried hot", [&] { return Writes(oslo) <= 3; });
  EXPECT_EQ(Uid(oslo, path), uid);
}

TEST_F(MemberFields, ARivalIsNamedAndNotFoughtWithoutEnd) {
  fed.Apply(ConfigMap("site", "ours"));
  AwaitDelivery();
  oslo.ForgetRequests();
  Consistently(
      "repairs are few",
      [&] {
        Patch(oslo.Api(), ConfigMapPath("site"), "data: {value: theirs}");
        return Writes(oslo) <= 7;
      },
      std::chrono::milliseconds(1500));
  Eventually("the rival is named", [&] {
    Patch(oslo.Api(), ConfigMapPath("site"), "data: {value: theirs}");
    return fed.Kubefed({"status"}).contains("by local-tool");
  });
  AwaitValue(oslo, ConfigMapPath("site"), "ours");
}

TEST_F(MemberFields, AFieldThatTheMemberDropsIsNamedAndNoWaitPasses) {
  Member gated("gated", {.flags = {"--feature-gates=UserNamespacesSupport=false"}});
  fed.Join(gated);
  const api::Key web{"deployments.apps", "default", "web"};
  const std::string harmless =
      "resources: {requests: {cpu: 0.5}, limits: {}}, stdin: false, args: [], workingDir: ''";
  std::string manifest = Deployment("web", 0, "a", harmless);
  fed.Apply(manifest +
            "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], "
            "sessionAffinityConfig: {clientIP: {timeoutSeconds: 300}}}}");
  AwaitDelivery();

  manifest.insert(manifest.find("containers:"), "hostUsers: false, hostNetwork: false, ");
  EXPECT_THAT(fed.Try({"kubefed", "plan", "-f", "-"}, manifest).out,
              HasSubstr("dropped spec.template.spec.hostUsers"));
  fed.Apply(manifest);
  EXPECT_THAT(AwaitState(web, "gated", CopyState::kFailed),
              HasSubstr("dropped spec.template.spec.hostUsers:"));
  fed.KillHub();
  fed.StartHub();
  EXPECT_THAT(fed.Try({"kubefed", "status", "--delivered", "--timeout=2s"}).err, HasSubstr("hostUsers"));
  const Output verified = fed.Try({"kubefed", "status", "--verify"});
  EXPECT_EQ(verified.status, 1);
  EXPECT_THAT(verified.out, HasSubstr("hostUsers"));
  fed.Apply(Deployment("web", 0, "a"));
  AwaitDelivery();
}

}  // namespace
}  // namespace kubefed::e2e
