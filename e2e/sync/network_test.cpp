// Members as they are reached in production: through a balancer, and told to go away now and then.
#include <fmt/format.h>

#include "e2e/harness/fault_proxy.h"
#include "e2e/sync/balancer.h"
#include "e2e/sync/fixture.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class Network : public SyncTest {
 protected:
  // kube-apiserver's highest chance: one reply in fifty ends with a GOAWAY.
  static Member& Restless() {
    static Member member("restless",
                         {.flags = {"--goaway-chance=0.02", "--service-account-max-token-expiration=2h"}});
    member.Reset();
    return member;
  }

  void MakeConfigMaps(int count, const std::string& value) {
    for (int i = 0; i < count; ++i) {
      const std::string name = fmt::format("site-{}", i);
      fed.Hub().Apply(ConfigMapPath(name), api::ParseYaml(ConfigMap(name, value)));
    }
    AwaitDelivery();
  }

  static auto Count(const Member& member, std::string_view verb) {
    return std::ranges::count_if(member.HubRequests(), [&](const AuditedRequest& request) {
      return request.verb == verb && request.resource == "configmaps";
    });
  }
};

TEST_F(Network, TheMainFlowWorksThroughABalancerThatCutsIdleConnections) {
  Member& member = Restless();
  const Balancer balancer(member, 2s);
  fed.AddContext("edge", balancer.Endpoint());
  const Output joined = fed.Try({"kubefed", "join", "edge", "--labels", "region=eu"});
  EXPECT_TRUE(joined.Ok());
  EXPECT_THAT(joined.err, HasSubstr("caps its tokens at 2h"));
  const std::string chart = SourcePath("e2e/testdata/operator");
  fed.Helm({"install", "op", chart, "-n", "ops", "--create-namespace"});
  MakeConfigMaps(300, "1");

  Eventually("the watches are cut and resumed", [&] { return Count(member, "watch") >= 4; }, 60s);
  Patch(member.Api(), ConfigMapPath("site-0"), "data: {value: drift}");
  AwaitValue(member, ConfigMapPath("site-0"), "1");
  fed.Helm({"upgrade", "op", chart, "-n", "ops", "--set", "image=newer"});
  MakeConfigMaps(300, "2");
  EXPECT_THAT(fed.Kubefed({"status", "--verify"}), HasSubstr("0 differences"));
  fed.Helm({"uninstall", "op", "-n", "ops"});
  AwaitGone(member, "/apis/apps/v1/namespaces/ops/deployments/operator");

  EXPECT_THAT(fed.HubLog(), Not(HasSubstr("not ready")));
  const auto own_lists = std::ranges::count_if(member.HubRequests(), [](const AuditedRequest& request) {
    return request.verb == "list" && request.resource == "configmaps" &&
           request.uri.contains("labelSelector");
  });
  EXPECT_EQ(own_lists, 2) << "one at the start, and one for --verify";
  fed.Kubefed({"unjoin", "edge"});
}

TEST_F(Network, AWatchOnAConnectionThatDiesAfterAGoawayIsResumed) {
  Member& member = Restless();
  Balancer balancer(member, 10min);
  fed.Join("edge", balancer.Endpoint());
  // The chance of no GOAWAY in so many replies is one in three million.
  MakeConfigMaps(750, "1");
  balancer.SilenceConnections();
  member.Api().Delete(ConfigMapPath("site-0"));
  Eventually("the deleted copy is back", [&] { return member.Api().Has(ConfigMapPath("site-0")); }, 45s);
  EXPECT_EQ(Count(member, "list"), 1);
  EXPECT_THAT(fed.HubLog(), Not(HasSubstr("not ready")));
}

TEST_F(Network, AQuietWatchOnALiveConnectionIsLeftAlone) {
  Member& member = *JoinMembers({""})[0];
  MakeConfigMaps(1, "1");
  Consistently("it is not renewed", [&] { return Count(member, "watch") <= 1; }, 28s);
}

TEST_F(Network, OverHttp1HundredsOfWatchesLeaveRoomForWrites) {
  Member& member = *SharedMembers(1)[0];
  const FaultProxy proxy(member.Endpoint());
  std::vector<std::string> namespaces{"default"};
  for (int i = 0; i < 90; ++i) {
    namespaces.push_back(fmt::format("team-{}", i));
    member.Api().CreateAll("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespaces.back() + "}}");
  }
  fed.AddContext("oslo", proxy.Endpoint());
  fed.Kubefed({"join", "oslo", fmt::format("--namespaces={}", fmt::join(namespaces, ","))});
  fed.Kubectl({"create", "secret", "generic", "db"});
  fed.Kubectl({"create", "serviceaccount", "web"});
  MakeConfigMaps(20, "1");
  Eventually("each has its watch", [&] { return proxy.OpenConnections() > 3 * namespaces.size(); });
  MakeConfigMaps(20, "2");
  EXPECT_THAT(fed.HubLog(), Not(HasSubstr("not ready")));
}

TEST_F(Network, AKindWhoseObjectsFillMoreThanAPageIsListedInShorterOnes) {
  Member& member = *JoinMembers({""})[0];
  fed.Apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.operator.example.com}
spec:
  group: operator.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
)");
  const std::string gadgets = "/apis/operator.example.com/v1/namespaces/default/gadgets";
  for (int i = 0; i < 70; ++i) {
    api::Json gadget = api::ParseYaml(
        fmt::format("{{apiVersion: operator.example.com/v1, kind: Gadget, metadata: {{name: g{}}}}}", i));
    api::Ensure(gadget, {"spec", "notes"}) = std::string(1'000'000, 'a');
    fed.Hub().Create(gadgets, gadget);
  }
  AwaitDelivery();
  ExpectQuietRestart(member);
  EXPECT_EQ(api::ArrayAt(fed.Hub().Get(gadgets + "?limit=20"), {"items"}).size(), 20)
      << "the hub streams its own";
  EXPECT_THAT(fed.HubLog(), Not(HasSubstr("not ready")));
}

}  // namespace
}  // namespace kubefed::e2e
