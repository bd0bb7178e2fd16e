// A restored hub deletes nothing on old knowledge, and two hubs never both write to a member.
#include <fmt/core.h>

#include "e2e/sync/fixture.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;

class Restore : public SyncTest {
 protected:
  void BackUp() { fed.Kubefed({"backup", backup}); }

  void RestoreInPlace() {
    fed.StopHub();
    fed.Kubefed({"restore", backup, "--replace", "--no-start"});
    fed.StartHub();
  }

  // The restored hub runs until `elsewhere` goes.
  void RestoreElsewhere() {
    elsewhere.AddContext("oslo", oslo.Endpoint());
    elsewhere.Run({"kubefed", "restore", backup, "--listen", fmt::format("127.0.0.1:{}", FreePort())});
    elsewhere.Run({"kubectl", "config", "use-context", fed.Name()});
  }

  void ExpectOldHubIsFencedUntilResumed() {
    fed.Apply(ConfigMap("retired", "1") + ConfigMap("site", "1"));
    AwaitDelivery();
    BackUp();
    fed.KillHub();
    RestoreElsewhere();
    elsewhere.Run({"kubefed", "resume", "oslo"});
    elsewhere.Run({"kubectl", "delete", "configmap", "retired"});
    AwaitGone(oslo, ConfigMapPath("retired"));
    elsewhere.Run({"kubefed", "status", "--wait"});

    oslo.ForgetRequests();
    fed.StartHub();
    EXPECT_THAT(AwaitReadiness("oslo", "Superseded"), HasSubstr("kubefed resume oslo"));
    fed.Apply(ConfigMap("site", "old"));
    EXPECT_THAT(AwaitState({"configmaps", "default", "site"}, "oslo", CopyState::kFailed),
                HasSubstr("another hub"));
    Consistently("the old hub writes nothing", [&] { return Writes(oslo) == 0; });

    fed.Kubefed({"resume", "oslo"});
    AwaitValue(oslo, ConfigMapPath("site"), "old");
    Eventually("the restored hub, which still runs, gives way",
               [&] { return elsewhere.Run({"kubefed", "status"}).contains("has taken this member over"); });
  }

  Member& oslo = *SharedMembers(1)[0];
  const std::string backup = fed.Home() / "backup";
  Workstation elsewhere;
};

TEST_F(Restore, TheBackupsLabelsAndSelectorsDeleteNothingButLaterDecisionsDo) {
  fed.Join(oslo, "region=us");
  const std::string european = Annotated(api::kClusterSelector, "region=eu");
  fed.Apply(ConfigMap("kept", "1", european) + ConfigMap("unwanted", "1", european) +
            ConfigMap("narrowed", "1"));
  AwaitDelivery();
  BackUp();
  fed.Kubectl({"label", "cluster", "oslo", "--overwrite", "region=eu"});
  AwaitDelivery();

  RestoreInPlace();
  fed.Kubefed({"resume", "oslo"});
  const api::Key kept{"configmaps", "default", "kept"};
  EXPECT_THAT(AwaitState(kept, "oslo", CopyState::kStray), HasSubstr("after the backup"));
  fed.Apply(ConfigMap("kept", "2", european));
  fed.Kubectl({"annotate", "configmap", "narrowed", fmt::format("{}=true", api::kHubOnly)});
  AwaitGone(oslo, ConfigMapPath("narrowed"));
  fed.KillHub();
  fed.StartHub();
  AwaitDelivery();
  AwaitState(kept, "oslo", CopyState::kStray);
  EXPECT_EQ(Read(oslo, ConfigMapPath("kept")), "1");

  fed.Apply(ConfigMap("kept", "2", Annotated(api::kClusterSelector, "[]")));
  AwaitValue(oslo, ConfigMapPath("kept"), "2");
  fed.Kubectl({"annotate", "cluster", "oslo", fmt::format("{}=1", api::kConfirmRemovals)});
  AwaitGone(oslo, ConfigMapPath("unwanted"));
}

TEST_F(Restore, TheBackupsTombstonesStillDelete) {
  fed.Join(oslo);
  fed.Apply(ConfigMap("site", "1"));
  AwaitDelivery();
  fed.Kubefed({"pause", "oslo"});
  fed.Kubectl({"delete", "configmap", "site"});
  BackUp();
  RestoreInPlace();
  fed.Kubefed({"resume", "oslo"});
  AwaitGone(oslo, ConfigMapPath("site"));
}

TEST_F(Restore, TheOldHubIsFencedUntilItIsResumed) {
  fed.Join(oslo);
  ExpectOldHubIsFencedUntilResumed();
}

TEST_F(Restore, TheOldHubIsFencedAlsoWithRightsInOnlySomeNamespaces) {
  oslo.Api().CreateAll("{apiVersion: v1, kind: Namespace, metadata: {name: billing}}");
  fed.AddContext("oslo", oslo.Endpoint());
  fed.Kubefed({"join", "oslo", "--namespaces", "default,billing"});
  ExpectOldHubIsFencedUntilResumed();
}

TEST_F(Restore, ADrillFencesNothingAndItsRemovalLeavesTheAccount) {
  fed.Join(oslo);
  BackUp();
  oslo.ForgetRequests();
  RestoreElsewhere();
  EXPECT_THAT(elsewhere.Try({"kubefed", "destroy", fed.Name()}).err, HasSubstr("the account in it stays"));
  EXPECT_EQ(Writes(oslo), 0);
  fed.Apply(ConfigMap("site", "1"));
  AwaitValue(oslo, ConfigMapPath("site"), "1");
}

TEST_F(Restore, DestroyingTheOldHubLeavesTheAccountAndTheNewHubRemovesItsLease) {
  fed.Join(oslo);
  BackUp();
  RestoreElsewhere();
  elsewhere.Run({"kubefed", "resume", "--all"});
  EXPECT_THAT(fed.Try({"kubefed", "destroy", fed.Name()}).err, HasSubstr("the account in it stays"));
  elsewhere.Run({"kubectl", "apply", "-f", "-"}, ConfigMap("site", "1"));
  AwaitValue(oslo, ConfigMapPath("site"), "1");
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
  EXPECT_EQ(api::ArrayAt(oslo.Api().Get(leases), {"items"}).size(), 1);
  elsewhere.Run({"kubefed", "unjoin", "oslo"});
  EXPECT_EQ(api::ArrayAt(oslo.Api().Get(leases), {"items"}).size(), 0);
}

TEST_F(Restore, CredentialsOutliveADeleteOfAllSecretsAndARejoinCountsWhatIsOwed) {
  fed.Join(oslo);
  std::string manifest;
  for (int i = 0; i < 26; ++i) manifest += ConfigMap(fmt::format("site-{}", i), "1");
  fed.Hub().CreateAll(manifest);
  AwaitDelivery();
  EXPECT_THAT(fed.Try({"kubectl", "delete", "secrets", "--all", "-A"}).err,
              HasSubstr("credentials of cluster oslo"));

  Patch(fed.Hub(), "/api/v1/namespaces/federation-system/secrets/oslo-credentials",
        "data: {token: ZXhwaXJlZA==}");
  AwaitReadiness("oslo", "ClusterNotReady");
  fed.Kubectl({"delete", "configmaps", "--all"});
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(fed.Try({"kubefed", "join", "oslo"}).err, HasSubstr("--confirm-removals 26"));
  EXPECT_TRUE(oslo.Api().Has(ConfigMapPath("site-0")));
  fed.Kubefed({"join", "oslo", "--confirm-removals", "26"});
  AwaitGone(oslo, ConfigMapPath("site-0"));
}

}  // namespace
}  // namespace kubefed::e2e
