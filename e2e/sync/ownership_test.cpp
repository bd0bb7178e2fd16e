#include "e2e/sync/fixture.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;

class Ownership : public SyncTest {
 protected:
  const api::Key key{"configmaps", "default", "site"};
  const std::string path = ConfigMapPath("site");
};

TEST_F(Ownership, LeavesTheMembersObjectAloneUntilItGoes) {
  Member& oslo = *JoinMembers({""})[0];
  oslo.Api().CreateAll(ConfigMap("site", "theirs") + ConfigMap("other", "theirs"));
  const std::string version = Read(oslo, path, {"metadata", "resourceVersion"});
  fed.Apply(ConfigMap("site", "ours") + ConfigMap("other", "ours"));
  EXPECT_THAT(AwaitState(key, "oslo", CopyState::kConflict), HasSubstr("adopt"));
  const Output waited = fed.Try({"kubefed", "status", "--wait", "--timeout", "500ms"});
  EXPECT_FALSE(waited.Ok());
  EXPECT_THAT(waited.err, HasSubstr("in oslo: the member has its own object"));
  Eventually("repeats are counted in one event", [&] {
    return std::stoi(fed.Kubectl({"get", "events", "--field-selector",
                                  "involvedObject.name=site,type=Warning,reason=CopyConflict", "-o",
                                  "jsonpath={.items[*].count}"})) > 1;
  });
  fed.Kubectl({"delete", "configmap", "other", "--cascade=foreground"});
  EXPECT_EQ(Read(oslo, ConfigMapPath("other")), "theirs");
  EXPECT_EQ(Read(oslo, path, {"metadata", "resourceVersion"}), version);

  oslo.Api().Delete(path);
  AwaitValue(oslo, path, "ours");
}

TEST_F(Ownership, AdoptsWhatADeployerWroteAndNothingOfAControllers) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string web = "/apis/apps/v1/namespaces/default/deployments/web";
  fed.Kubectl({"--context", "oslo", "apply", "-f", "-"},
              Deployment("web", 1, "a", "env: [{name: DROPPED, value: x}, {name: MOVED, value: y2}]"));
  Patch(oslo.Api(), web, "metadata: {labels: {local: kept}}");
  const std::string uid = Uid(oslo, web);
  fed.Kubectl({"annotate", "namespace", "default", std::string(api::kAdopt) + "=true"});
  fed.Apply(
      Deployment("web", 1, "b", "env: [{name: MOVED, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"));
  AwaitDelivery();
  EXPECT_EQ(Uid(oslo, web), uid);
  EXPECT_EQ(Read(oslo, web, {"metadata", "labels", "local"}), "kept");
  EXPECT_THAT(Read(oslo, web, {"spec", "template"}),
              testing::AllOf(HasSubstr("fieldRef"), testing::Not(HasSubstr("DROPPED"))));
  ExpectQuietRestart(oslo);
}

TEST_F(Ownership, ReplacesASecretsDataOnlyOnOverwrite) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string secret = "/api/v1/namespaces/default/secrets/db";
  fed.Kubectl({"--context", "oslo", "create", "secret", "generic", "db", "--from-literal=value=theirs"});
  fed.Kubectl({"create", "secret", "generic", "db", "--from-literal=value=ours"});
  fed.Kubectl({"annotate", "secret", "db", std::string(api::kAdopt) + "=true"});
  EXPECT_THAT(AwaitState({"secrets", "default", "db"}, "oslo", CopyState::kConflict),
              HasSubstr("=overwrite"));
  EXPECT_EQ(Read(oslo, secret), "dGhlaXJz");
  fed.Kubectl({"annotate", "--overwrite", "secret", "db", std::string(api::kAdopt) + "=overwrite"});
  AwaitValue(oslo, secret, "b3Vycw==");
}

TEST_F(Ownership, TwoFederationsShareAMemberInPeace) {
  Member& oslo = *JoinMembers({""})[0];
  Federation other;
  other.Join(oslo);
  other.Apply(ConfigMap("site", "other"));
  AwaitValue(oslo, path, "other");
  fed.Apply(ConfigMap("site", "ours", Annotated(api::kAdopt, "true")) + ConfigMap("own", "ours"));
  EXPECT_THAT(AwaitState(key, "oslo", CopyState::kConflict), HasSubstr("another federation"));
  fed.Kubefed({"unjoin", "oslo", "--delete-copies"});
  EXPECT_FALSE(oslo.Api().Has(ConfigMapPath("own")));
  EXPECT_EQ(Read(oslo, path), "other");
  other.Apply(ConfigMap("site", "still working"));
  AwaitValue(oslo, path, "still working");
}

TEST_F(Ownership, PutsBackALabelThatSomeoneRemoved) {
  Member& oslo = *JoinMembers({""})[0];
  fed.Apply(ConfigMap("site", "1"));
  AwaitDelivery();
  const std::string uid = Uid(oslo, path);
  for (const bool hub_down : {false, true}) {
    if (hub_down) fed.KillHub();
    Patch(oslo.Api(), path, "metadata: {labels: {federation.kubernetes.io/owner: null}}");
    if (hub_down) fed.StartHub();
    Eventually("the label is back",
               [&] { return !Read(oslo, path, {"metadata", "labels", api::kOwnerLabel}).empty(); });
  }
  EXPECT_EQ(Uid(oslo, path), uid);
}

TEST_F(Ownership, ATeamsBindingNeverGrantsTheMembersOwnRole) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string binding = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/grab";
  fed.Kubectl({"--context", "oslo", "create", "role", "operator", "--verb=*", "--resource=*.*"});
  const std::string kubeconfig =
      fed.Write("team", fed.Kubefed({"credentials", "team", "--role", "admin", "-n", "default"}));
  const auto as_team = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {"--kubeconfig", kubeconfig});
    fed.Kubectl(std::move(arguments));
  };
  as_team({"create", "role", "operator", "--verb=get", "--resource=pods"});
  as_team({"create", "rolebinding", "grab", "--role=operator", "--user=team"});
  as_team({"delete", "role", "operator"});
  Consistently("the binding is held", [&] { return !oslo.Api().Has(binding); });

  fed.Kubectl({"--context", "oslo", "delete", "role", "operator"});
  as_team({"create", "role", "operator", "--verb=get", "--resource=pods"});
  Eventually("it follows our own role", [&] { return oslo.Api().Has(binding); });
}

TEST_F(Ownership, HoldsWhatIsNewerThanARestoredBackup) {
  Member& oslo = *JoinMembers({""})[0];
  fed.Apply(ConfigMap("site", "old"));
  AwaitDelivery();
  const std::string backup = fed.Home() / "backup";
  fed.Kubefed({"backup", backup, "--data-dir", fed.DataDir()});
  fed.Apply(ConfigMap("site", "new") + ConfigMap("unknown", "new"));
  AwaitDelivery();
  fed.StopHub();
  std::filesystem::remove_all(fed.DataDir());
  fed.Kubefed({"restore", backup, "--data-dir", fed.DataDir(), "--no-start"});
  oslo.ForgetRequests();
  fed.StartHub();
  fed.Kubefed({"resume", "--all"});
  EXPECT_THAT(AwaitState(key, "oslo", CopyState::kStray), HasSubstr("newer"));
  EXPECT_THAT(AwaitState({"configmaps", "default", "unknown"}, "oslo", CopyState::kStray),
              HasSubstr("no record"));
  EXPECT_THAT(oslo.HubWrites(), testing::ElementsAre(testing::Field(&AuditedRequest::resource, "leases")));

  fed.Apply(ConfigMap("site", "confirmed") +
            ConfigMap("unknown", "confirmed", Annotated(api::kAdopt, "true")));
  AwaitValue(oslo, path, "confirmed");
  AwaitValue(oslo, ConfigMapPath("unknown"), "confirmed");
}

TEST_F(Ownership, BacksOffFromARivalThatUndoesEachAdoptionOrDelete) {
  Member& member = *SharedMembers(1)[0];
  FaultProxy proxy(member.Endpoint());
  ApiClient rival(member.Endpoint());
  const std::string site = ConfigMapPath("contested");
  api::Json theirs = api::ParseYaml(ConfigMap("contested", "theirs"));
  rival.Apply(site, theirs, "operator");
  fed.Join("oslo", proxy.Endpoint());
  std::atomic<int> undone = 0;
  proxy.AfterWrite([&](const ProxiedRequest& write, int code) {
    if (code >= 300 || write.body.contains("managedFields")) return;
    ++undone;
    rival.Send({.method = write.method == "DELETE" ? "POST" : "PUT",
                .target = (write.method == "DELETE" ? ConfigMapPath("") : site) + "?fieldManager=operator",
                .body = api::Serialize(theirs)});
  });
  const api::Key contested{"configmaps", "default", "contested"};
  fed.Apply(ConfigMap("contested", "ours", Annotated(api::kAdopt, "true")));
  EXPECT_THAT(AwaitState(contested, "oslo", CopyState::kConflict),
              HasSubstr("changed again after each repair, by operator"));
  Consistently("the writes are few", [&] { return undone < 10; });

  // Now the rival restores our copy, marks and all, as a backup tool would.
  proxy.AfterWrite([](const ProxiedRequest&, int) {});
  fed.Apply(ConfigMap("restored", "1"));
  AwaitValue(member, ConfigMapPath("restored"), "1");
  api::Json copy = member.Api().Get(ConfigMapPath("restored"));
  for (const char* field : {"uid", "resourceVersion"}) api::Erase(copy, {"metadata", field});
  undone = 0;
  proxy.AfterWrite([&, body = api::Serialize(copy)](const ProxiedRequest& write, int code) {
    if (write.method != "DELETE" || code >= 300) return;
    ++undone;
    rival.Send({.method = "POST", .target = ConfigMapPath(""), .body = body});
  });
  fed.Kubectl({"delete", "configmap", "restored"});
  AwaitState({"configmaps", "default", "restored"}, "oslo", CopyState::kConflict);
  Consistently("the deletes are few", [&] { return undone < 10; });
  proxy.AfterWrite([](const ProxiedRequest&, int) {});
}

}  // namespace
}  // namespace kubefed::e2e
