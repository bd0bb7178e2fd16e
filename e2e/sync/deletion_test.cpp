#include <fmt/core.h>

#include "e2e/sync/fixture.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::HasSubstr;

constexpr const char* kWidgetDefinition =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";

class Deletion : public SyncTest {
 protected:
  static std::string Claim(const std::string& name, const std::string& metadata) {
    return fmt::format(R"(---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {}, {}}}
spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}
)",
                       name, metadata);
  }
  static std::string OwnedBy(std::string_view kind, std::string_view name, std::string_view uid) {
    return fmt::format("ownerReferences: [{{apiVersion: v1, kind: {}, name: {}, uid: {}}}]", kind, name, uid);
  }
  static bool IsGoing(Member& member, const std::string& path) {
    return !Read(member, path, {"metadata", "deletionTimestamp"}).empty() || !member.Api().Has(path);
  }
  void Deselect(const std::string& object) {
    fed.Kubectl({"annotate", object, std::string(api::kClusterSelector) + "=nowhere",
                 std::string(api::kConfirmRemovals) + "=1"});
  }
};

TEST_F(Deletion, FollowsThePropagationPolicy) {
  Member& oslo = *JoinMembers({""})[0];
  fed.Apply(ConfigMap("background", "1") + ConfigMap("foreground", "1") + ConfigMap("orphan", "1") +
            ConfigMap("gone", "1"));
  AwaitDelivery();
  fed.Kubectl({"delete", "configmap", "background"});
  AwaitGone(oslo, ConfigMapPath("background"));

  Patch(oslo.Api(), ConfigMapPath("foreground"), "metadata: {finalizers: [example.com/hold]}");
  fed.Kubectl({"delete", "configmap", "foreground", "--cascade=foreground", "--wait=false"});
  Consistently("the object waits for its copy", [&] { return fed.Hub().Has(ConfigMapPath("foreground")); });
  Patch(oslo.Api(), ConfigMapPath("foreground"), "metadata: {finalizers: null}");
  Eventually("the object follows its copy", [&] { return !fed.Hub().Has(ConfigMapPath("foreground")); });

  fed.Kubefed({"pause", "oslo"});
  oslo.Api().Delete(ConfigMapPath("gone"));
  fed.Kubectl({"delete", "configmap", "orphan", "gone", "--cascade=orphan"});
  fed.Kubefed({"resume", "oslo"});
  AwaitDelivery();
  EXPECT_EQ(Read(oslo, ConfigMapPath("orphan")), "1");
  EXPECT_FALSE(IsMarked(oslo, ConfigMapPath("orphan")));
}

TEST_F(Deletion, CostsOneRequestForEachCopy) {
  Member& oslo = *JoinMembers({""})[0];
  for (int i = 0; i < 20; ++i)
    fed.Hub().CreateAll(ConfigMap(fmt::format("c{}", i), "1", "labels: {many: a}"));
  AwaitDelivery();
  oslo.ForgetRequests();
  fed.Kubectl({"delete", "configmaps", "--selector=many"});
  AwaitDelivery();
  const auto about_copies = [&] {
    return std::ranges::count_if(oslo.HubRequests(), [](const AuditedRequest& request) {
      return request.uri.contains("/configmaps/c");
    });
  };
  Eventually("the deletes are logged", [&] { return about_copies() >= 20; });
  Consistently("nothing is read after them", [&] { return about_copies() == 20; });
}

TEST_F(Deletion, GivesARemadeObjectANewCopyAndCascadesInTheMember) {
  Member& oslo = *JoinMembers({""})[0];
  const Process controllers = oslo.RunControllers({"job", "garbagecollector", "serviceaccount"});
  const std::string job = "/apis/batch/v1/namespaces/default/jobs/hook";
  const auto pods = [&] { return fed.Kubectl({"--context", "oslo", "get", "pods", "-o", "name"}); };
  fed.Kubectl({"create", "job", "hook", "--image=a"});
  Eventually("the Job runs", [&] { return !pods().empty(); });
  const std::string first = Uid(oslo, job);
  EXPECT_THAT(Read(oslo, job, {"spec", "selector"}), HasSubstr(first)) << "the selector is the member's own";

  fed.Kubefed({"pause", "oslo"});
  fed.Kubectl({"delete", "job", "hook"});
  fed.Kubectl({"create", "job", "hook", "--image=a"});
  fed.Kubefed({"resume", "oslo"});
  AwaitDelivery();
  EXPECT_NE(Uid(oslo, job), first);
  fed.Kubectl({"delete", "job", "hook"});
  Eventually("no Pod is left", [&] { return pods().empty(); });
}

TEST_F(Deletion, TakesANamespaceOnlyIfNothingOfTheMembersIsInIt) {
  Member& oslo = *JoinMembers({""})[0];
  const Process controllers =
      oslo.RunControllers({"namespace", "serviceaccount", "root-ca-cert-publisher", "deployment",
                           "replicaset", "endpoint", "endpointslice", "garbagecollector"});
  fed.Kubectl({"--context", "oslo", "create", "namespace", "theirs"});
  for (const std::string ns : {"ours", "shared", "claimed", "theirs"}) {
    fed.Kubectl({"create", "namespace", ns});
    fed.Hub().CreateAll(ConfigMap("site", "1"), ns);
  }
  fed.Hub().CreateAll(Deployment("web", 1, "a"), "ours");
  fed.Kubectl({"expose", "-n", "ours", "deployment", "web", "--port=80"});
  AwaitDelivery();
  Eventually("our copies have dependants", [&] {
    return oslo.Api().Has("/api/v1/namespaces/ours/endpoints/web") &&
           !api::ArrayAt(oslo.Api().Get("/api/v1/namespaces/ours/pods"), {"items"}).empty();
  });
  oslo.Api().CreateAll(ConfigMap("local", "1"), "shared");
  const std::string owner = Uid(oslo, ConfigMapPath("kube-root-ca.crt", "claimed"));
  oslo.Api().CreateAll(Claim("data", OwnedBy("ConfigMap", "kube-root-ca.crt", owner)), "claimed");

  fed.Kubectl({"delete", "namespace", "ours", "shared", "claimed", "theirs"});
  Eventually("our Namespace goes", [&] { return IsGoing(oslo, "/api/v1/namespaces/ours"); });
  for (const std::string ns : {"shared", "claimed", "theirs"}) {
    AwaitGone(oslo, ConfigMapPath("site", ns));
    Eventually(ns + " is released", [&] { return !IsMarked(oslo, "/api/v1/namespaces/" + ns); });
    EXPECT_FALSE(IsGoing(oslo, "/api/v1/namespaces/" + ns)) << ns;
  }
}

TEST_F(Deletion, KeepsTryingANamespaceThatCannotBeListedWhole) {
  Member& oslo = *SharedMembers(1)[0];
  FaultProxy proxy(oslo.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  fed.Kubectl({"create", "namespace", "shop"});
  AwaitDelivery();
  proxy.SetRule([](const ProxiedRequest& request) {
    return request.Mentions("/apis/batch") ? Fault{.action = Fault::Action::kAnswer, .code = 503} : Fault();
  });
  fed.Kubectl({"delete", "namespace", "shop"});
  Consistently(
      "it stays ours",
      [&] { return IsMarked(oslo, "/api/v1/namespaces/shop") && !IsGoing(oslo, "/api/v1/namespaces/shop"); },
      std::chrono::seconds(5));
  proxy.SetRule([](const ProxiedRequest&) { return Fault(); });
  Eventually(
      "it is deleted", [&] { return IsGoing(oslo, "/api/v1/namespaces/shop"); }, std::chrono::seconds(40));
}

TEST_F(Deletion, DoesNotGiveANamespaceUpForAListThatFailsOnce) {
  Member& oslo = *SharedMembers(1)[0];
  FaultProxy proxy(oslo.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  fed.Kubectl({"create", "namespace", "shop"});
  AwaitDelivery();
  proxy.SetRule([failed = false](const ProxiedRequest& request) mutable {
    const bool fails = request.Mentions("/namespaces/shop/jobs") && !std::exchange(failed, true);
    return fails ? Fault{.action = Fault::Action::kAnswer, .code = 404} : Fault();
  });
  fed.Kubectl({"delete", "namespace", "shop"});
  Eventually("it is deleted", [&] { return IsGoing(oslo, "/api/v1/namespaces/shop"); });
}

TEST_F(Deletion, SendsADefinitionFirstAndLeavesOneThatTheMemberUses) {
  const auto members = SharedMembers(2);
  const auto widget = [](const std::string& name) {
    return "{apiVersion: example.com/v1, kind: Widget, metadata: {name: " + name + "}}";
  };
  const std::string widgets = "/apis/example.com/v1/namespaces/default/widgets";
  fed.Apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])");
  fed.Hub().CreateAll(widget("ours"));
  for (Member* member : members) fed.Join(*member);
  AwaitDelivery();
  EXPECT_TRUE(members[0]->Api().Has(widgets + "/ours"));
  members[0]->Api().CreateAll(widget("theirs"));

  fed.Kubectl({"delete", "crd", "widgets.example.com"});
  AwaitGone(*members[1], kWidgetDefinition);
  Eventually("it is released", [&] { return !IsMarked(*members[0], kWidgetDefinition); });
  EXPECT_FALSE(members[0]->Api().Has(widgets + "/ours"));
  EXPECT_TRUE(members[0]->Api().Has(widgets + "/theirs"));
  AwaitDelivery();
}

TEST_F(Deletion, NeverTakesAClaimForAChangeOfPlacement) {
  Member& oslo = *JoinMembers({""})[0];
  const std::string claims = "/api/v1/namespaces/default/persistentvolumeclaims/";
  fed.Apply(Claim("direct", "") + ConfigMap("database", "1"));
  AwaitDelivery();
  // As an operator would: our object owns another, which owns the claim.
  oslo.Api().CreateAll(
      ConfigMap("between", "1", OwnedBy("ConfigMap", "database", Uid(oslo, ConfigMapPath("database")))));
  oslo.Api().CreateAll(Claim("owned", OwnedBy("ConfigMap", "between", Uid(oslo, ConfigMapPath("between")))));

  Deselect("pvc/direct");
  Deselect("configmap/database");
  AwaitState({"persistentvolumeclaims", "default", "direct"}, "oslo", CopyState::kKept);
  EXPECT_THAT(AwaitState({"configmaps", "default", "database"}, "oslo", CopyState::kKept),
              HasSubstr("the claim owned"));
  EXPECT_FALSE(IsGoing(oslo, claims + "direct"));
  EXPECT_FALSE(IsGoing(oslo, ConfigMapPath("database")));

  Patch(oslo.Api(), claims + "owned", "metadata: {ownerReferences: null}");
  AwaitGone(oslo, ConfigMapPath("database"));
  fed.Kubectl({"delete", "pvc", "direct"});
  Eventually("a delete is a delete", [&] { return IsGoing(oslo, claims + "direct"); });
}

}  // namespace
}  // namespace kubefed::e2e
