#include "e2e/insight/fixture.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string kMaps = "/api/v1/namespaces/default/configmaps";

class Verify : public InsightTest {};

TEST_F(Verify, FindsWhatASilentWatchHides) {
  Member& member = *SharedMembers(1)[0];
  FaultProxy proxy(member.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  fed.Apply(ConfigMap("edited") + ConfigMap("deleted") + ConfigMap("replaced") + ConfigMap("revived") +
            ConfigMap("untouched") + Secret() + Deployment(1, "web:1"));
  AwaitDelivery();
  ApiClient& api = member.Api();
  // What the member adds is no difference.
  api.MergePatch(kMaps + "/untouched", api::ParseYaml("metadata: {labels: {local: addition}}"));
  api::Json revived = api.Get(kMaps + "/revived");
  fed.Kubectl({"delete", "configmap", "revived"});
  Eventually("the copy goes", [&] { return !api.Has(kMaps + "/revived"); });
  AwaitDelivery();
  EXPECT_EQ(fed.Kubefed({"status", "--verify"}), "Compared 6 copies in 1 cluster: 0 differences.\n");
  const std::string viewer = KubeconfigFor({"ada", "--role", "view"});

  proxy.SilenceConnections();
  api.MergePatch(kMaps + "/edited", api::ParseYaml("data: {a: drifted}"));
  api.MergePatch("/api/v1/namespaces/default/secrets/login",
                 api::ParseYaml("stringData: {password: private}"));
  api.Delete(kMaps + "/deleted");
  api.Delete(kMaps + "/replaced");
  api.CreateAll(ConfigMap("replaced", "a: private"));
  api::Erase(revived, {"metadata", "resourceVersion"});
  api.Create(kMaps, revived);
  Process as_viewer = fed.Spawn({"kubefed", "status", "--verify", "--kubeconfig", viewer});
  Process of_one = fed.Spawn({"kubefed", "status", "--verify", "configmap/deleted"});
  const Output output = fed.Try({"kubefed", "status", "--verify"});
  EXPECT_EQ(output.status, 1);
  EXPECT_EQ(output.out,
            R"(default configmaps/deleted in oslo: the hub says Synced, but the member does not have it
default configmaps/edited in oslo: the hub says Synced, but it has been changed in the member
    ~ data.a: "drifted" -> "b"
default configmaps/replaced in oslo: the hub says Synced, but the member's object of this name is not our copy of it
default configmaps/revived in oslo: the hub says NotSelected, but the member has a copy of which the hub has not heard
default secrets/login in oslo: the hub says Synced, but it has been changed in the member
    ~ data.password: *** -> ***
Compared 6 copies in 1 cluster: 5 differences.
)");
  EXPECT_FALSE(api.Has(kMaps + "/deleted"));
  EXPECT_THAT(as_viewer.Wait().out, AllOf(HasSubstr("4 differences"), Not(HasSubstr("login"))));
  EXPECT_THAT(of_one.Wait().out, HasSubstr("Compared 1 copy in 1 cluster: 1 difference."));
}

TEST_F(Verify, AMemberThatCannotBeReadIsNotTakenToAgree) {
  FaultProxy proxy(SharedMembers(1)[0]->Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  fed.Apply(ConfigMap("a"));
  AwaitDelivery();
  fed.Kubefed({"pause", "oslo"});
  EXPECT_THAT(fed.Kubefed({"status", "--verify"}), HasSubstr("oslo is paused, and was not read"));
  fed.Kubefed({"resume", "oslo"});
  proxy.Hang();
  const Output output = fed.Try({"kubefed", "status", "--verify", "--timeout", "4s"});
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, HasSubstr("oslo was not verified"));
}

}  // namespace
}  // namespace kubefed::e2e
