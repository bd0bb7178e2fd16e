#include "e2e/harness/replicas.h"

#include <csignal>
#include <thread>

#include <fmt/core.h>

#include "federation/api/delivery.h"
#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// The first replica leads, since it starts first.
class TwoReplicas : public testing::Test {
 protected:
  TwoReplicas() {
    EXPECT_EQ(replicas.AwaitLeader(), 0);
    replicas.fed.AddContext("follower", follower.Target());
  }

  // The time until the successor has begun to sync.
  base::Duration Replace(size_t old, void (Replicas::*end)(size_t)) {
    const auto start = std::chrono::steady_clock::now();
    const size_t logged = replicas.Log(1 - old).size();
    (replicas.*end)(old);
    Eventually("the other leads",
               [&] { return replicas.Log(1 - old).find("this replica leads", logged) != std::string::npos; });
    return std::chrono::ceil<base::Duration>(std::chrono::steady_clock::now() - start);
  }

  Member& member = *SharedMembers(1).front();
  Replicas replicas{SharedEtcd(), 2};
  ApiClient& leader = replicas.Api(0);
  ApiClient& follower = replicas.Api(1);
};

TEST_F(TwoReplicas, AFollowerAnswersAsTheLeaderDoes) {
  replicas.fed.Join(member, "region=eu");
  for (int i = 0; i < 30; ++i) {
    const std::string name = fmt::format("map-{}", i);
    api::Json map = MapWith(name, "1");
    api::Ensure(map, {"metadata", "annotations", api::kClusterSelector}) = "region=eu";
    const api::Json created = replicas.Api(i % 2).Create(kMaps, map);
    EXPECT_EQ(replicas.Api(1 - (i % 2)).Get(MapPath(name)), created);
  }
  replicas.fed.Kubefed({"--context", "follower", "status", "--wait"});
  EXPECT_EQ(replicas.fed.Kubefed({"--context", "follower", "status", "configmap/map-1"}),
            replicas.fed.Kubefed({"status", "configmap/map-1"}));
  EXPECT_THAT(
      replicas.fed.Try({"kubefed", "--context", "follower", "plan", "relabel", "oslo", "region=us"}).out,
      HasSubstr("30 to delete"));

  const auto refusal = [&](const Arguments& command) { return replicas.fed.Try(command).err; };
  EXPECT_THAT(refusal({"kubectl", "--context=follower", "annotate", "configmap/map-1",
                       "federation.kubernetes.io/misspelt=1"}),
              HasSubstr("misspelt"));
  EXPECT_THAT(refusal({"kubectl", "--context=follower", "label", "--overwrite", "cluster/oslo", "region=us"}),
              HasSubstr("would remove 30 copies"));
  EXPECT_THAT(refusal({"kubectl", "--context=follower", "annotate", "namespace/default",
                       fmt::format("{}=region=us", api::kClusterSelector)}),
              HasSubstr("out of every cluster"));

  // The leader answers for the caller, not for the replica that asks it.
  const client::Request question = {
      .target = fmt::format("{}?resource=configmaps&namespace=default&name=map-1", api::kDeliveriesPath)};
  std::vector<std::string> answers;
  for (client::Endpoint endpoint : {leader.Target(), follower.Target()}) {
    endpoint.headers = {"Impersonate-User: stranger"};
    answers.push_back(ApiClient(endpoint).Send(question).body);
  }
  EXPECT_EQ(answers[0], answers[1]);
  EXPECT_NE(answers[1], follower.Send(question).body);
}

TEST_F(TwoReplicas, AWatchAndAPagedListGoOnAtTheOtherReplica) {
  for (const char* name : {"a", "b"}) leader.Create(kMaps, MapWith(name, "1"));
  const api::Json page = leader.Get(fmt::format("{}?limit=1", kMaps));
  leader.Delete(MapPath("b"));
  const api::Json rest =
      follower.Get(client::WithQuery(kMaps, {{"continue", api::StringAt(page, {"metadata", "continue"})}}));
  EXPECT_EQ(api::StringAt(rest.at("items").at(0), {"metadata", "name"}), "b");
  const client::Response events =
      follower.Send({.target = fmt::format("{}?watch=1&timeoutSeconds=1&resourceVersion={}", kMaps,
                                           api::StringAt(page, {"metadata", "resourceVersion"}))});
  EXPECT_EQ(api::ParseJson(events.body).at("type"), "DELETED");
}

TEST_F(TwoReplicas, AFollowerServesAKindThatOnlyAMemberDefines) {
  replicas.fed.Join(member);
  member.Api().CreateAll(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gizmos.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: gizmos, kind: Gizmo}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: A small machine.}}}]
)");
  Eventually("the follower has the kind", [&] { return follower.Has("/apis/example.com/v1/gizmos"); }, 15s);
  EXPECT_THAT(replicas.fed.Kubectl({"--context=follower", "explain", "gizmos"}),
              HasSubstr("A small machine."));
}

TEST_F(TwoReplicas, ASuccessorTakesOverQuicklyAndWritesNothingThatHadConverged) {
  replicas.fed.Join(member);
  follower.Create(kMaps, MapWith("a", "1"));
  replicas.AwaitDelivery(1);
  member.ForgetRequests();

  EXPECT_LT(Replace(0, &Replicas::Kill), 5s);
  replicas.AwaitDelivery(1);
  replicas.Start(0);
  // Waiting for the lease would take at least 2.5 s.
  EXPECT_LT(Replace(1, &Replicas::Stop), 2s);
  replicas.AwaitDelivery(0);
  for (const AuditedRequest& write : member.HubWrites()) EXPECT_NE(write.name, "a") << write.uri;
}

TEST_F(TwoReplicas, TheSuccessorRemovesWhatAFrozenLeaderCreatesLate) {
  FaultProxy proxy(member.Endpoint());
  replicas.fed.Join(member.Name(), proxy.Endpoint());
  proxy.SetRule([](const ProxiedRequest& request) {
    const bool creates = request.IsWrite() && request.body.contains("late-copy");
    return Fault{.action = creates ? Fault::Action::kHold : Fault::Action::kForward};
  });
  follower.Create(kMaps, MapWith("late-copy", "1"));
  Eventually("the create is on its way", [&] { return proxy.Held() > 0; });
  replicas.Signal(0, SIGSTOP);
  follower.Delete(MapPath("late-copy"));
  // It asks the frozen leader first.
  replicas.AwaitDelivery(1);
  EXPECT_THAT(proxy.DeliverHeld(), testing::Contains(201));
  Eventually("the copy is removed", [&] { return !member.Api().Has(MapPath("late-copy")); });

  replicas.Signal(0, SIGCONT);
  Eventually("the old leader steps down", [&] { return replicas.Log(0).contains("no longer leads"); });
  replicas.AwaitDelivery(0);
  EXPECT_EQ(proxy.Held(), 0);
}

TEST_F(TwoReplicas, AReplicaWhoseChangesWereCompactedLoadsTheStoreAgain) {
  replicas.Signal(1, SIGSTOP);
  // So that the change does not wait for it in its socket.
  SharedEtcd().Kill(0);
  SharedEtcd().Start(0);
  Eventually("the leader writes",
             [&] { return leader.Send({"POST", kMaps, api::Serialize(MapWith("missed", "1"))}).Ok(); });
  SharedEtcd().CompactAll();
  replicas.Signal(1, SIGCONT);
  Eventually("the follower answers", [&] {
    const client::Response response = follower.Send({.target = MapPath("missed")});
    EXPECT_NE(response.code, 404);
    return response.Ok();
  });
  EXPECT_THAT(replicas.Log(1), HasSubstr("compacted"));
  replicas.Stop(1);
}

TEST_F(TwoReplicas, ANamespaceGoesWithAllThatWasCreatedElsewhereMeanwhile) {
  leader.CreateAll("{apiVersion: v1, kind: Namespace, metadata: {name: brief}}");
  const std::string maps = "/api/v1/namespaces/brief/configmaps";
  follower.Create(maps, MapWith("first", "1"));
  std::jthread deleter([&] { ApiClient(leader.Target()).Delete("/api/v1/namespaces/brief"); });
  for (int i = 0; follower.Send({"POST", maps, api::Serialize(MapWith(fmt::format("map-{}", i), "1"))}).Ok();)
    ++i;
  Eventually("the namespace is gone", [&] { return !follower.Has("/api/v1/namespaces/brief"); });
  EXPECT_TRUE(api::ArrayAt(follower.Get("/api/v1/configmaps"), {"items"}).empty());
}

TEST_F(TwoReplicas, EtcdSeesNoSecretAndTakesTheLargestObject) {
  follower.CreateAll(
      "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2-hunter2}}");
  const api::StringMap stored = SharedEtcd().Dump(replicas.Prefix());
  EXPECT_TRUE(stored.contains(replicas.Prefix() + "data/objects/secrets/default/db"));
  for (const auto& [key, value] : stored) {
    EXPECT_THAT(value, Not(HasSubstr("hunter2"))) << key;
    EXPECT_THAT(value, Not(HasSubstr(base::EncodeBase64("hunter2-hunter2")))) << key;
  }

  const auto create = [&](size_t kib) {
    api::Json pod = api::ParseYaml("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}");
    api::Ensure(pod, {"metadata", "name"}) = std::string(253, 'a');
    api::Ensure(pod, {"spec", "schedulerName"}) = std::string(kib * 1024, 'x');
    return follower.Send({"POST", "/api/v1/namespaces/default/pods", api::Serialize(pod)}).code;
  };
  EXPECT_EQ(create(1528), 413);
  EXPECT_EQ(create(1527), 201);
}

}  // namespace
}  // namespace kubefed::e2e
