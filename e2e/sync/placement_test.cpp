#include <fmt/core.h>

#include "e2e/sync/fixture.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;
using testing::Not;

class Placement : public SyncTest {
 protected:
  static std::string Selecting(std::string_view selector) {
    return Annotated(api::kClusterSelector, selector);
  }
  static std::string ManyConfigMaps(int count, const std::string& metadata) {
    std::string manifest;
    for (int i = 0; i < count; ++i) manifest += ConfigMap(fmt::format("many-{}", i), "1", metadata);
    return manifest;
  }
};

TEST_F(Placement, FollowsEditsRelabelsAndJoins) {
  const auto members = SharedMembers(2);
  Member& oslo = *members[0];
  Member& paris = *members[1];
  const std::string path = ConfigMapPath("site", "shop");
  fed.Join(oslo, "phase=setup");
  fed.Kubectl({"create", "namespace", "shop"});
  fed.Apply(ConfigMap("site", "1", "namespace: shop, " + Selecting("phase=setup")));
  AwaitValue(oslo, path, "1");
  fed.Join(paris, "phase=setup");
  AwaitValue(paris, path, "1");
  for (const AuditedRequest& write : paris.HubWrites())
    EXPECT_LT(write.code, 300) << "a Namespace comes before its contents";

  fed.Kubectl({"label", "cluster", "oslo", "phase=ready", "--overwrite"});
  AwaitGone(oslo, path);
  EXPECT_THAT(fed.Kubefed({"status", "cm/site", "-n", "shop"}),
              testing::ContainsRegex("oslo +NotSelected +its selector needs phase=setup"));

  const Output broken = fed.Try({"kubectl", "apply", "-f", "-"},
                                ConfigMap("site", "2", "namespace: shop, " + Selecting("phase in (setup")));
  EXPECT_THAT(broken.err, HasSubstr("expected \",\" or \")\""));
  EXPECT_EQ(Read(paris, path), "1");

  fed.Apply(ConfigMap("site", "1",
                      fmt::format("namespace: shop, annotations: {{{}: phase=never, {}: '1'}}",
                                  api::kClusterSelector, api::kConfirmRemovals)));
  AwaitGone(paris, path);
  const Output nowhere =
      fed.Try({"kubefed", "status", "configmap", "site", "-n", "shop", "--wait", "--timeout", "1s"});
  EXPECT_FALSE(nowhere.Ok()) << "no cluster is no success";
  EXPECT_THAT(nowhere.err, HasSubstr("no cluster"));
  EXPECT_THAT(fed.Try({"kubefed", "status", "namespace/absent"}).err, HasSubstr("not found"));
  EXPECT_THAT(fed.Kubectl({"get", "events", "-A"}), Not(HasSubstr("Warning"))) << "success gives no event";
}

TEST_F(Placement, CostsOneWriteForEachCopyAndNoneForTheHub) {
  Member& oslo = *JoinMembers({""})[0];
  fed.Hub().CreateAll(ManyConfigMaps(100, ""));
  const std::string version(
      api::StringAt(fed.Hub().Get(ConfigMapPath("many-0")), {"metadata", "resourceVersion"}));
  AwaitDelivery();
  Eventually("the writes are logged", [&] { return Writes(oslo) >= 100; });
  EXPECT_EQ(Writes(oslo), 100);
  EXPECT_EQ(api::StringAt(fed.Hub().Get(ConfigMapPath("many-0")), {"metadata", "resourceVersion"}), version);
  ExpectQuietRestart(oslo);
}

TEST_F(Placement, KeepsTheHubsOwnObjectsInTheHub) {
  Member& oslo = *JoinMembers({""})[0];
  fed.Apply(ConfigMap("private", "1", Annotated(api::kHubOnly, "true")) + ConfigMap("later", "1"));
  fed.Kubectl({"create", "secret", "generic", "record", "--type=helm.sh/release.v1", "--from-literal=a=b"});
  fed.Kubectl({"create", "secret", "generic", "sent", "--from-literal=a=b"});
  AwaitDelivery();
  const std::string secrets = fed.Kubectl(
      {"--context", "oslo", "get", "secrets", "-A", "-l", std::string(api::kOwnerLabel), "-o", "name"});
  EXPECT_EQ(secrets, "secret/sent\n");
  EXPECT_FALSE(oslo.Api().Has(ConfigMapPath("private")));
  EXPECT_EQ(Read(oslo, ConfigMapPath("later"), {"metadata", "annotations", api::kLastApplied}), "");
  fed.Kubectl({"annotate", "configmap", "later", std::string(api::kHubOnly) + "=true"});
  AwaitGone(oslo, ConfigMapPath("later"));
}

TEST_F(Placement, RefusesAMassRemovalUntilItIsConfirmed) {
  Member& oslo = *JoinMembers({"tier=prod"})[0];
  const std::string confirm = std::string(api::kConfirmRemovals) + "=26";
  fed.Hub().CreateAll(ManyConfigMaps(26, Selecting("tier=prod")));
  AwaitDelivery();
  EXPECT_THAT(fed.Try({"kubectl", "label", "cluster", "oslo", "tier-"}).err,
              testing::AllOf(HasSubstr("remove 26 copies"), HasSubstr(confirm)));
  EXPECT_THAT(fed.Try({"kubectl", "annotate", "namespace", "default",
                       std::string(api::kClusterSelector) + "=tier=test"})
                  .err,
              HasSubstr("remove 26 copies"));

  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_THAT(fed.Try({"kubefed", "join", "oslo"}).err, HasSubstr("--confirm-removals 26"));
  fed.Join(oslo, "tier=prod");
  AwaitDelivery();
  for (const AuditedRequest& write : oslo.HubWrites()) EXPECT_NE(write.verb, "delete") << write.uri;

  fed.Kubectl({"annotate", "cluster", "oslo", confirm});
  EXPECT_THAT(fed.Try({"kubectl", "label", "cluster", "oslo", "tier-"}).err, HasSubstr("remove 26 copies"))
      << "a confirmation counts only on the write that changes it";
  fed.Kubectl({"patch", "cluster", "oslo", "--type=merge", "-p",
               fmt::format("metadata: {{labels: {{tier: null}}, annotations: {{{}: '27'}}}}",
                           api::kConfirmRemovals)});
  AwaitDelivery();
  EXPECT_FALSE(oslo.Api().Has(ConfigMapPath("many-0")));
  EXPECT_THAT(fed.Kubectl({"get", "cluster", "oslo", "-o", "jsonpath={.metadata.annotations}"}),
              HasSubstr("confirm-removals"));
}

TEST_F(Placement, AppliesOverridesAndFailsOnlyTheClusterThatLacksALabel) {
  const auto members = JoinMembers({"zone=north", ""});
  fed.Apply(ConfigMap(
      "site", "plain",
      Annotated(
          api::kOverrides,
          R"x([{"clusters": [], "patch": {"data": {"value": "$(cluster.name).$(cluster.labels.zone)"}}}])x")));
  AwaitValue(*members[0], ConfigMapPath("site"), "oslo.north");
  EXPECT_EQ(Read(*members[0], ConfigMapPath("site"), {"metadata", "annotations", api::kOverrides}), "");
  EXPECT_THAT(AwaitState({"configmaps", "default", "site"}, "paris", CopyState::kFailed),
              HasSubstr("label \"zone\""));
  fed.Kubectl({"label", "cluster", "paris", "zone=west"});
  AwaitValue(*members[1], ConfigMapPath("site"), "paris.west");
  EXPECT_THAT(
      fed.Try({"kubectl", "apply", "-f", "-"},
              ConfigMap("site", "x",
                        Annotated(api::kOverrides,
                                  R"([{"clusters": "zone", "patch": {"metadata": {"name": "other"}}}])")))
          .err,
      HasSubstr("cannot change"));
}

TEST_F(Placement, PausesAMemberVisibly) {
  const auto members = JoinMembers({"", ""});
  fed.Apply(ConfigMap("old", "1"));
  AwaitDelivery();
  fed.Kubefed({"pause", "oslo"});
  fed.Kubectl({"delete", "configmap", "old", "--cascade=foreground"});
  fed.Apply(ConfigMap("new", "1"));
  EXPECT_THAT(fed.Kubefed({"status", "configmap/new", "--wait"}), testing::ContainsRegex("oslo +Paused"));
  EXPECT_TRUE(members[0]->Api().Has(ConfigMapPath("old")));
  EXPECT_FALSE(members[0]->Api().Has(ConfigMapPath("new")));
  fed.Kubefed({"resume", "--all"});
  AwaitValue(*members[0], ConfigMapPath("new"), "1");
  AwaitGone(*members[0], ConfigMapPath("old"));
}

TEST_F(Placement, ShowsCallersOnlyWhatTheyMayRead) {
  JoinMembers({""});
  fed.Kubectl({"create", "namespace", "team"});
  fed.Apply(ConfigMap("theirs", "1", "namespace: team") + ConfigMap("others", "1"));
  AwaitDelivery();
  const std::string kubeconfig =
      fed.Write("editor", fed.Kubefed({"credentials", "editor", "--role", "edit", "-n", "team"}));
  EXPECT_THAT(fed.Kubefed({"--kubeconfig", kubeconfig, "status", "configmap/theirs", "-n", "team"}),
              HasSubstr("Synced"));
  EXPECT_THAT(
      fed.Try({"kubefed", "--kubeconfig", kubeconfig, "status", "configmap/others", "-n", "default"}).err,
      HasSubstr("forbidden"));
  EXPECT_EQ(api::IntAt(api::ParseJson(
                           fed.Kubefed({"--kubeconfig", kubeconfig, "status", "configmaps", "-o", "json"})),
                       {"objects"}),
            1);
  EXPECT_THAT(fed.Try({"kubectl", "--kubeconfig", kubeconfig, "annotate", "-n", "team", "configmap", "theirs",
                       std::string(api::kAdopt) + "=true"})
                  .err,
              HasSubstr("the verb \"adopt\""));
}

}  // namespace
}  // namespace kubefed::e2e
