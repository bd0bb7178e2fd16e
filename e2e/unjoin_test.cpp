#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Unjoin : public MembershipTest {
 protected:
  void JoinWithACopy() {
    fed.Kubefed({"join", "oslo"});
    fed.Hub().CreateAll(MapManifest("copy"));
    Eventually("the copy arrives", [&] { return oslo.Api().Has(MapPath("copy")); });
  }
  std::vector<std::string> Leftovers() { return ChangesSince(before_, oslo.Endpoint()); }
  void DropContext() { client::Kubeconfig({fed.KubeconfigPath()}).Remove("oslo"); }

 private:
  Snapshot before_ = TakeSnapshot(oslo.Endpoint());
};

TEST_F(Unjoin, LeavesCopiesForALaterJoinUnlessToldToDeleteThem) {
  JoinWithACopy();
  const api::Json uid = oslo.Api().Get(MapPath("copy")).at("metadata").at("uid");
  fed.Kubefed({"unjoin", "oslo", "--delete-copies", "--dry-run"});
  EXPECT_FALSE(Cluster().paused);
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_THAT(Leftovers(), ElementsAre("+ " + MapPath("copy")));

  fed.Kubefed({"join", "oslo"});
  fed.Hub().Apply(MapPath("copy"), api::ParseYaml(MapManifest("copy", "2")));
  Eventually("the copy follows",
             [&] { return api::StringAt(oslo.Api().Get(MapPath("copy")), {"data", "value"}) == "2"; });
  EXPECT_EQ(oslo.Api().Get(MapPath("copy")).at("metadata").at("uid"), uid);
  fed.Kubefed({"unjoin", "oslo", "--delete-copies"});
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Unjoin, CleansUpAfterTheClusterWasDeletedByHand) {
  JoinWithACopy();
  fed.Kubectl({"delete", "cluster", "oslo"});
  Consistently(
      "the copy stays", [&] { return oslo.Api().Has(MapPath("copy")); }, std::chrono::milliseconds(300));
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_THAT(Leftovers(), ElementsAre("+ " + MapPath("copy")));
  EXPECT_FALSE(fed.Hub().Has(kOsloSecret));
}

TEST_F(Unjoin, SparesANeighboursObjectAndANamespaceThatItDidNotMake) {
  fed.Kubefed({"join", "oslo"});
  const std::string neighbour = oslo.Api().CreateAll(MapManifest("neighbour"), "federation-system");
  EXPECT_THAT(fed.Try({"kubefed", "unjoin", "oslo"}).err,
              HasSubstr("kept, because it holds configmaps/neighbour"));
  EXPECT_THAT(Leftovers(), ElementsAre(HasSubstr(kSystemNamespacePath), HasSubstr(neighbour)));
  fed.Kubefed({"join", "oslo"});
  fed.Kubefed({"unjoin", "oslo"});

  fed.Kubectl({"--context", "oslo", "create", "namespace", "theirs"});
  const Snapshot before = TakeSnapshot(oslo.Endpoint());
  fed.Kubefed({"join", "oslo", "--federation-system-namespace", "theirs"});
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_THAT(ChangesSince(before, oslo.Endpoint()), IsEmpty());
}

TEST_F(Unjoin, SparesAnotherFederationOfTheSameNameAndTheLastOneOutTidiesUp) {
  Federation other(fed.Name());
  other.Join(oslo);
  fed.Kubefed({"join", "oslo"});
  other.Kubefed({"unjoin", "oslo"});
  ExpectSyncing();
  fed.Kubefed({"unjoin", "oslo", "--delete-copies"});
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Unjoin, FailsInTimeOnADeadMemberAndWithForceSaysWhatRemains) {
  FaultProxy proxy(oslo.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  proxy.Hang();
  EXPECT_THAT(Refusal({"unjoin", "oslo", "--timeout", "500ms"}),
              AllOf(HasSubstr("timed out"), HasSubstr("--force")));
  EXPECT_FALSE(Cluster().paused);

  const Output forced =
      fed.Try({"kubefed", "unjoin", "oslo", "--force", "--delete-copies", "--timeout", "500ms"});
  EXPECT_TRUE(forced.Ok());
  EXPECT_THAT(forced.err,
              AllOf(HasSubstr("may still hold"), HasSubstr("kubefed unjoin oslo --cluster-context")));
  EXPECT_FALSE(fed.Hub().Has(kOsloCluster));

  proxy.Heal();
  fed.Kubefed({"unjoin", "oslo", "--cluster-context", "oslo"});
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(Unjoin, FinishesWhenTheHubsAccessWasRevoked) {
  JoinWithACopy();
  fed.Hub().MergePatch(kOsloSecret, api::ParseYaml("stringData: {token: revoked}"));
  DropContext();
  EXPECT_THAT(Refusal({"unjoin", "oslo"}), HasSubstr("Unauthorized"));
  fed.AddContext("oslo", oslo.Endpoint());
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_THAT(Leftovers(), ElementsAre("+ " + MapPath("copy")));
}

TEST_F(Unjoin, WorksThroughTheHubsOwnCredentialEvenIfKilledWhenItLosesItsRights) {
  const Process controllers = oslo.RunControllers({"namespace", "garbagecollector"});
  FaultProxy proxy(oslo.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  DropContext();
  // Three owner references, the namespace and the role.
  ASSERT_TRUE(KillAfterWrite(5, fed, {"kubefed", "unjoin", "oslo"}, {&proxy}));
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_FALSE(fed.Hub().Has(kOsloCluster));
  Eventually("nothing is left", [&] { return Leftovers().empty(); });
}

}  // namespace
}  // namespace kubefed::e2e
