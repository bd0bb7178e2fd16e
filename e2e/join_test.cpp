#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "federation/client/config/kubeconfig.h"
#include "federation/client/tokens.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Join : public MembershipTest {};

TEST_F(Join, GivesTheHubItsOwnAccountAndRecordsTheClustersFacts) {
  for (const char* zone : {"a", "b"}) {
    oslo.Api().CreateAll(fmt::format(R"(
apiVersion: v1
kind: Node
metadata: {{name: {0}, labels: {{topology.kubernetes.io/region: north, topology.kubernetes.io/zone: north-{0}}}}}
status: {{capacity: {{cpu: 1500m, memory: 2Gi, pods: "110"}}}})",
                                     zone));
  }
  const Output output = fed.Try({"kubefed", "join", "oslo", "--labels", "region=eu,tier=gold", "-o", "json"});
  ASSERT_TRUE(output.Ok()) << output.err;
  const api::Cluster printed = api::ReadCluster(api::ParseJson(output.out));
  EXPECT_TRUE(printed.Is(api::kReadyCondition));
  EXPECT_EQ(printed.labels.at("tier"), "gold");
  const std::string token = StoredEndpoint().token;
  EXPECT_EQ(client::ClaimsOf(token)->ns, "federation-system");
  EXPECT_THAT(output.err + output.out + fed.HubLog(), Not(HasSubstr(token)));
  ExpectSyncing();

  Eventually("the facts are recorded",
             [&] { return api::IntAt(fed.Hub().Get(kOsloCluster), {"status", "nodes"}) == 2; });
  const api::Json status = fed.Hub().Get(kOsloCluster).at("status");
  EXPECT_EQ(status.at("zones"), api::ParseYaml("[north-a, north-b]"));
  EXPECT_EQ(status.at("capacity"), api::ParseYaml("{cpu: '3', memory: 4096Mi, pods: '220'}"));
  EXPECT_THAT(fed.Kubectl({"get", "clusters"}), AllOf(HasSubstr("v1.34"), HasSubstr("north")));
}

TEST_F(Join, ChangesNothingOnADryRunOrWhenItCannotFinish) {
  fed.AddContext("reader", UserWhoMay("[{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]"));
  fed.AddContext("nowhere", {.server = fmt::format("https://127.0.0.1:{}", FreePort())});
  fed.Kubectl({"create", "secret", "generic", "taken", "-n", "federation-system"});
  const Snapshot member = TakeSnapshot(oslo.Endpoint());
  const Snapshot hub = TakeSnapshot(fed.Hub().Target());

  EXPECT_THAT(fed.Kubefed({"join", "oslo", "--dry-run", "-o", "yaml"}), HasSubstr("kind: Cluster"));
  EXPECT_THAT(Refusal({"join", "Oslo_1"}), HasSubstr("cannot be a member's name"));
  EXPECT_THAT(Refusal({"join", "oslo", "--labels", "region"}), HasSubstr("is not a label"));
  EXPECT_THAT(Refusal({"join", "lima"}), HasSubstr("there is no context \"lima\""));
  EXPECT_THAT(Refusal({"join", "nowhere"}), HasSubstr("cannot reach the cluster"));
  EXPECT_THAT(Refusal({"join", "reader"}),
              HasSubstr("you may not create serviceaccounts in federation-system"));
  EXPECT_THAT(Refusal({"join", "self", "--cluster-context", fed.Name()}), HasSubstr("leads to a hub"));
  EXPECT_THAT(Refusal({"join", "oslo", "--context", "oslo"}), HasSubstr("is not a federation's hub"));
  EXPECT_THAT(Refusal({"join", "oslo", "--server-address", "http://127.0.0.1:1"}), HasSubstr("https://"));
  EXPECT_THAT(Refusal({"join", "oslo", "--namespaces", "absent"}), HasSubstr("no namespace absent"));
  EXPECT_THAT(Refusal({"join", "oslo", "--secret-name", "taken"}), HasSubstr("already has Secret"));

  EXPECT_THAT(ChangesSince(member, oslo.Endpoint()), IsEmpty());
  EXPECT_THAT(ChangesSince(hub, fed.Hub().Target()), IsEmpty());
}

TEST_F(Join, RefusesOneClusterUnderTwoNamesAndTwoUnderOne) {
  Member& paris = *SharedMembers(2).back();
  fed.AddContext("paris", paris.Endpoint());
  fed.Kubefed({"join", "oslo"});
  const FaultProxy other_address(oslo.Endpoint());
  fed.AddContext("alias", other_address.Endpoint());

  EXPECT_THAT(Refusal({"join", "alias"}), HasSubstr("already the member oslo"));
  EXPECT_THAT(Refusal({"unjoin", "alias"}), HasSubstr("already the member oslo"));
  EXPECT_THAT(Refusal({"join", "oslo", "--cluster-context", "paris"}), HasSubstr("another cluster"));
  EXPECT_THAT(Refusal({"unjoin", "oslo", "--cluster-context", "paris", "--force"}),
              HasSubstr("is not oslo's"));
  ExpectSyncing();

  // Once its registration is gone, the name is free for a successor, which gets everything.
  fed.Hub().CreateAll(MapManifest("old"));
  fed.Kubectl({"delete", "cluster", "oslo"});
  fed.Kubefed({"join", "oslo", "--cluster-context", "paris"});
  Eventually("the successor has the copy", [&] { return paris.Api().Has(MapPath("old")); });
}

TEST_F(Join, AgainRepairsTheCredentialsAndKeepsLabelsAndAPause) {
  fed.Kubefed({"join", "oslo", "--labels", "region=eu"});
  fed.Kubectl({"--context", "oslo", "delete", "serviceaccounts,clusterrolebindings", "-A", "-l",
               "join.federation.kubernetes.io/hub"});
  fed.Hub().MergePatch(kOsloSecret, api::ParseYaml("data: null"));
  fed.Kubefed({"join", "oslo", "--labels", "tier=gold"});
  EXPECT_EQ(Cluster().labels.at("region") + Cluster().labels.at("tier"), "eugold");
  ExpectSyncing();

  fed.Hub().MergePatch(kOsloCluster, api::ParseYaml("spec: {paused: true}"));
  fed.Kubefed({"join", "oslo"});
  EXPECT_TRUE(Cluster().paused);
}

TEST_F(Join, CanLimitTheHubToNamedNamespaces) {
  for (const char* ns : {"shop", "billing"}) {
    fed.Kubectl({"create", "namespace", ns});
    fed.Kubectl({"--context", "oslo", "create", "namespace", ns});
  }
  const Snapshot before = TakeSnapshot(oslo.Endpoint());
  fed.Kubefed({"join", "oslo", "--namespaces", "shop,billing"});
  ApiClient as_hub(StoredEndpoint());
  const auto may_list = [&](const std::string& ns) { return as_hub.Send({.target = MapPath("", ns)}).Ok(); };
  EXPECT_TRUE(may_list("billing"));
  EXPECT_FALSE(may_list("default"));
  ExpectSyncing("shop");

  fed.Kubefed({"join", "oslo", "--namespaces", "shop"});
  fed.Kubefed({"join", "oslo"});
  EXPECT_THAT(Cluster().namespaces, ElementsAre("shop"));
  EXPECT_FALSE(may_list("billing") || may_list("default"));
  fed.Kubefed({"unjoin", "oslo", "--delete-copies"});
  EXPECT_THAT(ChangesSince(before, oslo.Endpoint()), IsEmpty());
}

TEST_F(Join, TakesAGivenCredentialInPlaceOfAnAccount) {
  const client::Endpoint given = UserWhoMay("[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
  const std::string file = fed.Write("given", api::ToYaml(client::KubeconfigOf({"theirs", given})));
  fed.Kubefed({"join", "oslo", "--credentials-kubeconfig", file});
  EXPECT_EQ(StoredEndpoint(), given);
  EXPECT_FALSE(oslo.Api().Has(kSystemNamespacePath));
  ExpectSyncing();
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_FALSE(fed.Hub().Has(kOsloSecret));
}

TEST_F(Join, UndoesItselfRatherThanRemoveManyCopiesUnconfirmed) {
  constexpr int kCopies = 26;
  fed.Kubefed({"context", "eu", "--clusters", "region=eu"});
  ApiClient scoped(fed.EndpointOf("eu"));
  for (int i = 0; i < kCopies; ++i) scoped.CreateAll(MapManifest(fmt::format("map-{}", i)));
  const auto copies = [&] { return api::ArrayAt(oslo.Api().Get(MapPath("")), {"items"}).size(); };
  fed.Kubefed({"join", "oslo", "--labels", "region=eu"});
  Eventually("the copies arrive", [&] { return copies() == kCopies; });
  fed.Kubefed({"unjoin", "oslo"});
  const Snapshot before = TakeSnapshot(oslo.Endpoint());

  EXPECT_THAT(Refusal({"join", "oslo"}), HasSubstr("--confirm-removals 26"));
  EXPECT_FALSE(fed.Hub().Has(kOsloCluster));
  EXPECT_THAT(ChangesSince(before, oslo.Endpoint()), IsEmpty());
  fed.Kubefed({"join", "oslo", "--confirm-removals", "26"});
  Eventually("the copies go", [&] { return copies() == 0; });
}

TEST_F(Join, TheHubRenewsATokenThatIsNearItsEnd) {
  fed.Kubefed({"join", "oslo"});
  const std::string account = client::ClaimsOf(StoredEndpoint().token)->account;
  const std::string brief = fed.Kubectl(
      {"--context", "oslo", "create", "token", account, "-n", "federation-system", "--duration=10m"});
  fed.Hub().MergePatch(kOsloSecret, api::ParseYaml("data: {token: " + base::EncodeBase64(brief) + "}"));
  Eventually("the token is replaced", [&] {
    const auto claims = client::ClaimsOf(StoredEndpoint().token);
    return claims->expires - claims->issued > std::chrono::days(300);
  });
  ExpectSyncing();
}

TEST_F(Join, SaysWhatItWaitedForWhenTheHubCannotReachTheMember) {
  const std::string nowhere = fmt::format("https://127.0.0.1:{}", FreePort());
  EXPECT_THAT(
      Refusal({"join", "oslo", "--server-address", nowhere, "--timeout", "1500ms"}),
      AllOf(HasSubstr("timed out after 1s500ms"), HasSubstr("connect"), HasSubstr("--server-address")));
  fed.Kubefed({"join", "oslo", "--server-address", oslo.Endpoint().server});
  ExpectSyncing();

  // That it was ready at the old address says nothing of a new one, even one that is slow to fail.
  FaultProxy silent(oslo.Endpoint());
  silent.Hang();
  EXPECT_THAT(Refusal({"join", "oslo", "--server-address", silent.Endpoint().server, "--timeout", "1s"}),
              HasSubstr("timed out"));
}

// Both the hub and the member are behind proxies, so that a command can be killed after any write to either.
class Interrupted : public MembershipTest {
 protected:
  Interrupted() {
    fed.AddContext("hub", to_hub_.Endpoint());
    fed.AddContext("oslo", to_member_.Endpoint());
  }

  static Arguments Command(const char* verb) { return {"kubefed", "--context", "hub", verb, "oslo"}; }
  bool Kill(int write, const Arguments& command) {
    return KillAfterWrite(write, fed, command, {&to_hub_, &to_member_});
  }

  void ExpectNothingLeft() {
    EXPECT_THAT(ChangesSince(member_before_, oslo.Endpoint()), IsEmpty());
    EXPECT_THAT(ChangesSince(hub_before_, fed.Hub().Target()), IsEmpty());
  }

  void ExpectJoined() {
    Eventually("the member is ready", [&] { return Cluster().Is(api::kReadyCondition); });
    EXPECT_FALSE(Cluster().paused);
    EXPECT_TRUE(ApiClient(StoredEndpoint()).Has(kSystemNamespacePath));
  }

 private:
  FaultProxy to_hub_{fed.Hub().Target()};
  FaultProxy to_member_{oslo.Endpoint()};
  Snapshot member_before_ = TakeSnapshot(oslo.Endpoint());
  Snapshot hub_before_ = TakeSnapshot(fed.Hub().Target());
};

TEST_F(Interrupted, JoinIsFinishedByItselfOrUndoneByUnjoin) {
  int write = 1;
  for (; Kill(write, Command("join")); ++write) {
    SCOPED_TRACE(write);
    fed.Run(Command("unjoin"));
    ExpectNothingLeft();

    ASSERT_TRUE(Kill(write, Command("join")));
    fed.Run(Command("join"));
    ExpectJoined();
    fed.Run(Command("unjoin"));
    ExpectNothingLeft();
  }
  EXPECT_EQ(write - 1, 7);
}

TEST_F(Interrupted, UnjoinIsFinishedByItselfOrUndoneByJoin) {
  Arguments unjoin = Command("unjoin");
  unjoin.emplace_back("--delete-copies");
  int write = 1;
  for (fed.Run(Command("join")); Kill(write, unjoin); fed.Run(Command("join")), ++write) {
    SCOPED_TRACE(write);
    fed.Run(Command("join"));
    ExpectJoined();
    EXPECT_FALSE(Cluster().annotations.contains(api::kLeaving));

    ASSERT_TRUE(Kill(write, unjoin));
    fed.Run(unjoin);
    ExpectNothingLeft();
  }
  EXPECT_EQ(write - 1, 9);
}

}  // namespace
}  // namespace kubefed::e2e
