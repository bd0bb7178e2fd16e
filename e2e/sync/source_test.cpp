#include <fmt/core.h>

#include "e2e/sync/fixture.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;

const api::Key kKey{"configmaps", "default", "bundle"};

class Source : public SyncTest {
 protected:
  static std::string Sourced(const std::string& cluster) {
    return ConfigMap("bundle", "placeholder", Annotated(api::kSource, cluster));
  }
  void AwaitTrouble(const std::string& cluster, const std::string& words) {
    Eventually("status says " + words,
               [&] { return AwaitState(kKey, cluster, CopyState::kFailed).contains(words); });
  }
  static bool WasWritten(const Member& member) {
    return std::ranges::count(member.HubWrites(), "configmaps", &AuditedRequest::resource) > 0;
  }

  const std::string path = ConfigMapPath("bundle");
};

TEST_F(Source, IsReadAndNeverWritten) {
  const auto members = JoinMembers({"", ""});
  Member& source = *members[0];
  Member& other = *members[1];
  fed.Apply(Sourced("oslo"));
  AwaitTrouble("oslo", "gone; nothing has been sent");
  source.Api().CreateAll(ConfigMap("bundle", ""));
  AwaitTrouble("oslo", "has no data");
  EXPECT_FALSE(WasWritten(other));

  Patch(source.Api(), path, "data: {value: one, extra: x}");
  AwaitValue(other, path, "one");
  Patch(source.Api(), path, "data: {value: two, extra: null}");
  AwaitValue(other, path, "two");
  EXPECT_EQ(Read(other, path, {"data", "extra"}), "");

  AwaitDelivery();
  other.ForgetRequests();
  fed.Apply(Sourced("oslo"));
  fed.Kubectl({"apply", "--server-side", "--force-conflicts", "-f", "-"}, Sourced("oslo"));
  fed.Kubectl({"replace", "-f", "-"}, Sourced("oslo"));
  AwaitDelivery();
  EXPECT_FALSE(WasWritten(other));
  ExpectQuietRestart(other);

  fed.Kubectl({"delete", "configmap", "bundle", "--cascade=foreground"});
  AwaitGone(other, path);
  EXPECT_EQ(Read(source, path), "two");
  EXPECT_FALSE(WasWritten(source));
}

TEST_F(Source, LeavesTheLastDataWhileItIsAway) {
  const auto members = SharedMembers(2);
  FaultProxy proxy(members[0]->Endpoint());
  fed.Join(*members[1]);
  members[0]->Api().CreateAll(ConfigMap("bundle", "one"));
  fed.Apply(Sourced("oslo"));
  AwaitTrouble("oslo", "not a member");
  fed.Join("oslo", proxy.Endpoint());
  AwaitValue(*members[1], path, "one");

  proxy.Refuse();
  AwaitTrouble("oslo", "unreachable");
  members[0]->Api().Delete(path);
  proxy.Heal();
  AwaitTrouble("oslo", "gone");
  EXPECT_THAT(fed.Try({"kubefed", "status", "configmap/bundle"}).out, HasSubstr("the last data stays"));
  EXPECT_EQ(Read(*members[1], path), "one");
  members[0]->Api().CreateAll(ConfigMap("bundle", "two"));
  AwaitValue(*members[1], path, "two");
}

TEST_F(Source, GetsToKeepTheCopyThatItHad) {
  const auto members = JoinMembers({"", ""});
  fed.Apply(ConfigMap("bundle", "one"));
  AwaitDelivery();
  fed.Apply(Sourced("oslo"));
  Eventually("the copy is released", [&] { return !IsMarked(*members[0], path); });
  EXPECT_EQ(Read(*members[0], path), "one");
  Patch(members[0]->Api(), path, "data: {value: two}");
  AwaitValue(*members[1], path, "two");
  fed.Kubectl({"delete", "configmap", "bundle", "--cascade=foreground"});
  EXPECT_EQ(Read(*members[0], path), "two");
}

TEST_F(Source, TakesTheVerbAdoptAndAnObjectThatCanHaveOne) {
  const auto refusal = [&](const std::string& manifest, const std::string& kubeconfig) {
    return fed.Try({"kubectl", "--kubeconfig", kubeconfig, "apply", "-f", "-"}, manifest).err;
  };
  const std::string editor = fed.Write("editor", fed.Kubefed({"credentials", "editor", "--role", "edit"}));
  EXPECT_THAT(refusal(Sourced("oslo"), editor), HasSubstr("adopt"));
  fed.Apply(Sourced("oslo"));
  EXPECT_THAT(refusal(Sourced("paris"), editor), HasSubstr("adopt"));
  fed.Kubectl({"--kubeconfig", editor, "label", "configmap", "bundle", "still=editable"});

  const std::string admin = fed.KubeconfigPath();
  const std::string annotated = Annotated(api::kSource, "oslo");
  EXPECT_THAT(refusal(Sourced(""), admin), HasSubstr("a cluster's name"));
  EXPECT_THAT(refusal(Sourced("oslo") + "immutable: true\n", admin), HasSubstr("immutable"));
  EXPECT_THAT(refusal(ConfigMap("x", "", "namespace: federation-system, " + annotated), admin),
              HasSubstr("never sent"));
  EXPECT_THAT(
      refusal(fmt::format("apiVersion: v1\nkind: ServiceAccount\nmetadata: {{name: x, {}}}", annotated),
              admin),
      HasSubstr("Secret or a ConfigMap"));
}

TEST_F(Source, NewDataDoesNotWaitForAWave) {
  const auto members = JoinMembers({"", "ring=canary", ""});
  members[0]->Api().CreateAll(ConfigMap("bundle", "one"));
  fed.Apply(Sourced("oslo"));
  AwaitValue(*members[2], path, "one");
  fed.Kubectl(
      {"annotate", "configmap", "bundle", std::string(api::kRollout) + "={waves: [ring=canary], soak: 1h}"});
  fed.Kubectl({"label", "configmap", "bundle", "edit=staged"});
  Eventually("the canary has the edit",
             [&] { return Read(*members[1], path, {"metadata", "labels", "edit"}) == "staged"; });
  Patch(members[0]->Api(), path, "data: {value: two}");
  AwaitValue(*members[2], path, "two");
  EXPECT_EQ(Read(*members[2], path, {"metadata", "labels", "edit"}), "");
}

}  // namespace
}  // namespace kubefed::e2e
