#include <atomic>
#include <thread>

#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "federation/api/cluster.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::CopyState;
using testing::HasSubstr;
using testing::Not;
using enum Fault::Action;

// oslo is behind a proxy, and paris is well.
class BadMember : public SyncTest {
 protected:
  void SetUp() override {
    fed.Join("oslo", proxy.Endpoint());
    fed.Join(paris);
    fed.Apply(ConfigMap("site", "1"));
    AwaitDelivery();
  }
  void FailWhen(std::function<bool(const ProxiedRequest&)> chosen, Fault fault) {
    proxy.SetRule([chosen = std::move(chosen), fault = std::move(fault)](const ProxiedRequest& request) {
      return chosen(request) ? fault : Fault();
    });
  }
  void ExpectDriftRepaired() {
    Patch(oslo.Api(), path, "data: {value: drift}");
    AwaitValue(oslo, path, "1");
  }
  [[nodiscard]] size_t Seen(std::string_view method) const {
    return std::ranges::count(proxy.Requests(), method, &ProxiedRequest::method);
  }
  std::string CredentialsPath() {
    return "/api/v1/namespaces/federation-system/secrets/" +
           api::ReadCluster(fed.Hub().Get("/apis/federation/v1beta1/clusters/oslo")).secret_name;
  }

  const std::vector<Member*> members = SharedMembers(2);
  Member& oslo = *members[0];
  Member& paris = *members[1];
  FaultProxy proxy{oslo.Endpoint()};
  const std::string path = ConfigMapPath("site");
  const api::Key key{"configmaps", "default", "site"};
};

TEST_F(BadMember, AnOutageDeletesNothingAndWhatIsOwedIsDoneOnReturn) {
  fed.Kubectl({"create", "namespace", "shop"});
  fed.Apply(ConfigMap("steady", "1") + ConfigMap("moved", "1") + ConfigMap("inside", "1", "namespace: shop"));
  AwaitDelivery();
  const std::string uids = Uid(oslo, path) + Uid(oslo, ConfigMapPath("steady"));
  proxy.Refuse();
  AwaitReadiness("oslo", "ClusterNotReachable");
  fed.Apply(ConfigMap("site", "2") +
            ConfigMap("moved", "1", Annotated(api::kClusterSelector, "kubernetes.io/metadata.name=paris")));
  fed.Kubectl({"delete", "configmap", "inside", "-n", "shop", "--cascade=foreground", "--timeout=20s"});
  fed.Kubectl({"delete", "namespace", "shop", "--timeout=20s"});
  AwaitValue(paris, path, "2");
  EXPECT_THAT(AwaitState(key, "oslo", CopyState::kPending), HasSubstr("not ready"));
  AwaitState({"configmaps", "shop", "inside"}, "oslo", CopyState::kRemoving);

  fed.KillHub();
  fed.StartHub();
  proxy.Heal();
  AwaitValue(oslo, path, "2");
  AwaitGone(oslo, ConfigMapPath("moved"));
  AwaitGone(oslo, ConfigMapPath("inside", "shop"));
  EXPECT_EQ(Uid(oslo, path) + Uid(oslo, ConfigMapPath("steady")), uids);
}

TEST_F(BadMember, SlowAndBrokenListsAtStartUpDeleteNothing) {
  std::string manifest;
  for (int i = 0; i < 200; ++i) manifest += Deployment(fmt::format("web-{}", i), 1, "a");
  fed.Hub().CreateAll(manifest);
  AwaitDelivery();
  const size_t writes = Seen("PATCH") + Seen("DELETE");
  for (int restart = 0; restart < 10; ++restart) {
    const size_t before = proxy.Requests().size();
    FailWhen([](const ProxiedRequest& request) { return request.Mentions("limit="); },
             {.action = restart % 3 == 0 ? kCutReply : kForward, .delay = restart * 20ms});
    fed.KillHub();
    fed.StartHub();
    Eventually("the hub lists", [&] { return proxy.Requests().size() > before + 2; });
  }
  proxy.Heal();
  AwaitDelivery();
  EXPECT_EQ(Seen("PATCH") + Seen("DELETE"), writes);
}

TEST_F(BadMember, OneThatHangsOrDiesSilentlyHurtsOnlyItself) {
  proxy.Hang();
  for (int i = 0; i < 300; ++i) fed.Hub().CreateAll(ConfigMap(fmt::format("many-{}", i), "1"));
  AwaitValue(paris, ConfigMapPath("many-299"), "1");
  EXPECT_LE(proxy.OpenConnections(), 24);
  AwaitReadiness("oslo", "ClusterNotReachable");
  proxy.Heal();
  AwaitDelivery();
  proxy.SilenceConnections();
  ExpectDriftRepaired();
}

TEST_F(BadMember, ThrottlingIsHonouredAndServerErrorsAreReported) {
  FailWhen(&ProxiedRequest::IsWrite, {.action = kAnswer, .code = 429, .retry_after_seconds = 2});
  const size_t before = Seen("PATCH");
  fed.Apply(ConfigMap("site", "2"));
  Eventually("the write is refused", [&] { return Seen("PATCH") > before; });
  fed.Hub().CreateAll(ConfigMap("other", "1"));
  Consistently("the member is left alone", [&] { return Seen("PATCH") == before + 1; });

  FailWhen(
      [](const ProxiedRequest& request) { return request.IsWrite() && request.Mentions("/secrets/"); },
      {.action = kAnswer,
       .code = 500,
       .body =
           R"({"kind": "Status", "reason": "InternalError", "message": "webhook saw \"correct horse\""})"});
  fed.Kubectl({"create", "secret", "generic", "db", "--from-literal=password=correct horse"});
  EXPECT_THAT(AwaitState({"secrets", "default", "db"}, "oslo", CopyState::kFailed),
              HasSubstr(R"(webhook saw "***")"));
  Eventually("there is a warning",
             [&] { return fed.Kubectl({"events", "--for", "secret/db"}).contains("CopyFailed"); });
  EXPECT_THAT(fed.Kubectl({"get", "events", "-o", "yaml"}) + fed.HubLog(), Not(HasSubstr("horse")));
  proxy.Heal();
  AwaitDelivery();
}

TEST_F(BadMember, ALostReplyOrALateCreateLeavesNothingBehind) {
  std::atomic<int> turn = 0;
  proxy.SetRule([&](const ProxiedRequest& request) {
    if (!request.IsWrite()) return Fault();
    if (request.Mentions("/late")) return Fault{.action = kHold};
    return ++turn <= 2 ? Fault{.action = turn == 1 ? kDropReply : kCutReply} : Fault();
  });
  for (const char* value : {"1", "2"}) {
    fed.Apply(ConfigMap("unanswered", value));
    AwaitDelivery();
  }
  EXPECT_EQ(turn, 2) << "a write that happened is not made again";

  fed.Apply(ConfigMap("late", "1"));
  Eventually("the create is held", [&] { return proxy.Held() > 0; });
  fed.Kubectl({"delete", "configmap", "late", "--cascade=foreground"});
  proxy.SetRule([](const ProxiedRequest&) { return Fault(); });
  EXPECT_EQ(proxy.DeliverHeld().at(0), 201);
  AwaitGone(oslo, ConfigMapPath("late"));
}

TEST_F(BadMember, AnExpiredWatchIsListedAgain) {
  std::atomic<bool> expired = false;
  FailWhen([&](const ProxiedRequest& request) { return request.IsWatch() && !expired.exchange(true); },
           {.action = kAnswer,
            .code = 200,
            .body = R"({"type":"ERROR","object":{"kind":"Status","code":410}})"
                    "\n"});
  proxy.CloseWatches();
  Eventually("the watch expires", [&] { return expired.load(); });
  ExpectDriftRepaired();
  proxy.Heal();
}

TEST_F(BadMember, ABrokenOrMissingGroupAffectsOnlyItself) {
  const api::Key web{"deployments.apps", "default", "web"};
  const auto in_apps = [](const ProxiedRequest& request) { return request.Mentions("/apis/apps"); };
  FailWhen(in_apps, {.action = kAnswer, .code = 404});
  fed.Apply(Deployment("web", 1, "a"));
  EXPECT_THAT(AwaitState(web, "oslo", CopyState::kFailed), HasSubstr("does not serve deployments.apps"));
  proxy.Heal();
  AwaitDelivery();

  FailWhen(in_apps, {.action = kAnswer, .code = 503});
  proxy.CloseWatches();
  EXPECT_THAT(AwaitState(web, "oslo", CopyState::kFailed), HasSubstr("cannot watch this kind"));
  AwaitReadiness("oslo", "ClusterReady");
  fed.Apply(Deployment("web", 2, "a") + ConfigMap("site", "2"));
  AwaitValue(oslo, path, "2");
  proxy.Heal();
  AwaitDelivery();
  EXPECT_EQ(Read(oslo, "/apis/apps/v1/namespaces/default/deployments/web", {"spec", "replicas"}), "2");
  EXPECT_EQ(Seen("DELETE"), 0);

  FailWhen(&ProxiedRequest::IsWatch, {.action = kAnswer, .code = 503});
  proxy.CloseWatches();
  EXPECT_THAT(AwaitReadiness("oslo", "WatchFailing"), HasSubstr("cannot"));
}

TEST_F(BadMember, AVersionThatItLacksIsReported) {
  fed.Kubectl({"autoscale", "-f", "-", "--max=3"}, Deployment("web", 1, "a"));
  AwaitDelivery();
  FailWhen([](const ProxiedRequest& request) { return request.Mentions("/autoscaling/v1/"); },
           {.action = kAnswer, .code = 404});
  fed.Apply(
      "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: old}, spec: "
      "{maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}");
  EXPECT_THAT(
      AwaitState({"horizontalpodautoscalers.autoscaling", "default", "old"}, "oslo", CopyState::kFailed),
      HasSubstr("autoscaling/v1"));
  proxy.Heal();
  AwaitDelivery();
}

TEST_F(BadMember, NewCredentialsAndANewAddressNeedNoRestart) {
  const std::string secret = CredentialsPath();
  api::Json credentials = fed.Hub().Get(secret);
  Patch(fed.Hub(), secret, "data: {token: " + base::EncodeBase64("revoked") + "}");
  AwaitReadiness("oslo", "ClusterNotReady");
  Patch(fed.Hub(), "/apis/federation/v1beta1/clusters/oslo", "spec: {secretRef: {name: replacement}}");
  fed.KillHub();
  fed.StartHub();
  EXPECT_THAT(AwaitReadiness("oslo", "CredentialsUnusable"), HasSubstr("missing"));
  fed.Apply(ConfigMap("other", "1"));
  AwaitValue(paris, ConfigMapPath("other"), "1");

  for (const char* field : {"uid", "resourceVersion"}) api::Erase(credentials, {"metadata", field});
  api::Ensure(credentials, {"metadata", "name"}) = "replacement";
  fed.Hub().Create("/api/v1/namespaces/federation-system/secrets", credentials);
  AwaitValue(oslo, ConfigMapPath("other"), "1");
  Patch(fed.Hub(), "/apis/federation/v1beta1/clusters/oslo",
        "spec: {serverAddressByClientCIDRs: [{clientCIDR: 0.0.0.0/0, serverAddress: '" +
            oslo.Endpoint().server + "'}]}");
  proxy.Refuse();
  ExpectDriftRepaired();
}

TEST_F(BadMember, OneRebuiltAtTheSameAddressGetsEverything) {
  // A credential that outlives the cluster, so that only the watches can tell.
  Patch(fed.Hub(), CredentialsPath(), "data: {token: " + base::EncodeBase64(oslo.Endpoint().token) + "}");
  AwaitDelivery();
  oslo.Rebuild();
  AwaitValue(oslo, path, "1");
  ExpectDriftRepaired();
}

TEST_F(BadMember, OnlyThoseWhoMayGetTheClusterSeeWhyItCannotBeReached) {
  fed.Apply(Deployment("web", 1, "a") + ConfigMap("sourced", "", Annotated(api::kSource, "oslo")));
  const std::string port = proxy.Endpoint().server.substr(proxy.Endpoint().server.rfind(':') + 1);
  proxy.Refuse();
  Eventually("the reason names the port", [&] {
    fed.KillHub();
    fed.StartHub();
    AwaitState(key, "oslo", CopyState::kPending);
    return fed.Kubefed({"status", "configmap/site"}).contains(port);
  });
  const std::string kubeconfig =
      fed.Write("ada", fed.Kubefed({"credentials", "ada", "--role", "edit", "-n", "default"}));
  Eventually("the workload's status names the member",
             [&] { return fed.Kubectl({"get", "deployment/web", "-o", "yaml"}).contains("oslo"); });
  std::string shown;
  for (Arguments command :
       std::vector<Arguments>{{"kubefed", "status"},
                              {"kubefed", "status", "configmap/sourced"},
                              {"kubefed", "status", "--verify"},
                              {"kubectl", "get", "deployments,events", "-o", "yaml"},
                              {"kubectl", "get", "--raw", "/apis/federation/v1beta1/grid"}}) {
    command.insert(command.end(), {"--kubeconfig", kubeconfig});
    const Output output = fed.Try(command);
    EXPECT_THAT(output.out, HasSubstr("oslo")) << command[2] << output.err;
    shown += output.out + output.err;
  }
  EXPECT_THAT(shown, Not(testing::ContainsRegex("127.0.0.1|port " + port)));
  EXPECT_EQ(fed.Try({"kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", "get", "/metrics"}).out, "no\n");
  EXPECT_EQ(fed.Try({"kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", "get", "/apis"}).out, "yes\n");
}

TEST_F(BadMember, AHungWebhookForOneKindDelaysNoOther) {
  FailWhen(
      [](const ProxiedRequest& request) { return request.IsWrite() && request.Mentions("/configmaps/"); },
      {.action = kHang});
  const size_t before = Seen("PATCH");
  for (int i = 0; i < 200; ++i) fed.Hub().CreateAll(ConfigMap(fmt::format("many-{}", i), "1"));
  Eventually("the writes hang", [&] { return Seen("PATCH") >= before + 8; });
  fed.Kubectl({"create", "secret", "generic", "db"});
  // The hung writes time out only after 30 seconds.
  Eventually(
      "a Secret passes them", [&] { return oslo.Api().Has("/api/v1/namespaces/default/secrets/db"); }, 15s);
  proxy.Heal();
  AwaitDelivery();
}

TEST_F(BadMember, AtRestConflictsAndRefusalsCostFewRequestsAndAFreedNameIsNoticed) {
  constexpr int kEach = 150;
  FailWhen([](const ProxiedRequest& request) { return request.IsWrite() && request.Mentions("/refused-"); },
           {.action = kAnswer, .code = 409});
  for (int i = 0; i < kEach; ++i) {
    oslo.Api().CreateAll(ConfigMap(fmt::format("taken-{}", i), "theirs"));
    fed.Hub().CreateAll(ConfigMap(fmt::format("taken-{}", i), "1") +
                        ConfigMap(fmt::format("refused-{}", i), "1"));
  }
  const auto requests_in = [&](base::Duration time) {
    const size_t before = proxy.Requests().size();
    std::this_thread::sleep_for(time);
    return proxy.Requests().size() - before;
  };
  Eventually("the first retries are over", [&] { return requests_in(1s) <= 10; });
  EXPECT_LE(requests_in(3s), 20);
  oslo.Api().Delete(ConfigMapPath("taken-77"));
  Eventually("the freed name is used", [&] { return Read(oslo, ConfigMapPath("taken-77")) == "1"; }, 5s);
  proxy.Heal();
  AwaitValue(oslo, ConfigMapPath("refused-0"), "1");
}

TEST_F(BadMember, UpdatingManyAutoscaledWorkloadsListsTheAutoscalersOnlyAtFirst) {
  constexpr int kCount = 100;
  const auto web = [](int i) {
    return fmt::format("/apis/apps/v1/namespaces/default/deployments/web-{}", i);
  };
  for (int i = 0; i < kCount; ++i) {
    fed.Hub().CreateAll(Deployment(fmt::format("web-{}", i), 1, "a"));
    oslo.Api().CreateAll(fmt::format(
        "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: web-{0}}}, spec: "
        "{{maxReplicas: 9, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web-{0}}}}}}}",
        i));
  }
  AwaitDelivery();
  for (int i = 0; i < kCount; ++i) Patch(oslo.Api(), web(i) + "/scale", "spec: {replicas: 3}");
  AwaitDelivery();
  const auto lists = [&] {
    return std::ranges::count_if(proxy.Requests(), [](const ProxiedRequest& request) {
      return request.Mentions("/horizontalpodautoscalers");
    });
  };
  const auto before = lists();
  for (int i = 0; i < kCount; ++i) Patch(fed.Hub(), web(i), "spec: {minReadySeconds: 1}");
  AwaitDelivery();
  EXPECT_EQ(lists(), before);
  EXPECT_EQ(Read(oslo, web(kCount - 1), {"spec", "replicas"}), "3");
}

TEST_F(BadMember, KindsThatComeAndGoNeverMakeItUnreadyAndAreThenLeftAlone) {
  Member& oslo = *JoinMembers({""})[0];
  std::string manifests;
  for (int i = 0; i < 8; ++i) {
    manifests += fmt::format(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: parts.g{0}.example.com}}
spec:
  group: g{0}.example.com
  scope: Namespaced
  names: {{kind: Part, plural: parts}}
  versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]
---
)",
                             i);
  }
  fed.Apply(manifests);
  for (int i = 0; i < 8; ++i) {
    fed.Hub().Create(fmt::format("/apis/g{}.example.com/v1/namespaces/default/parts", i),
                     api::JsonObject{{"apiVersion", fmt::format("g{}.example.com/v1", i)},
                                     {"kind", "Part"},
                                     {"metadata", api::JsonObject{{"name", "a"}}}});
  }
  AwaitDelivery();
  fed.Kubectl({"delete", "-f", "-"}, manifests);
  AwaitDelivery();
  Eventually("the member has dropped the kinds", [&] { return !oslo.Api().Has("/apis/g7.example.com/v1"); });
  std::this_thread::sleep_for(3s);
  oslo.ForgetRequests();
  Consistently(
      "they are not polled",
      [&] {
        return std::ranges::none_of(oslo.HubRequests(), [](const AuditedRequest& request) {
          return request.uri.contains("example.com");
        });
      },
      6s);
  EXPECT_THAT(fed.HubLog(), testing::Not(HasSubstr("not ready")));
}

}  // namespace
}  // namespace kubefed::e2e
