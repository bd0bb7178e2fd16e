// What service meshes and cloud providers do in a member, written by the tests in their place.
#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

using api::CopyState;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Providers : public SyncTest {
 protected:
  static std::string Object(std::string_view kind, const std::string& name,
                            const std::string& metadata = "") {
    return fmt::format("---\n{{apiVersion: v1, kind: {}, metadata: {{name: {}, {}}}}}\n", kind, name,
                       metadata);
  }

  // Whether a Namespace that holds these in the member is deleted with the hub's, rather than released.
  bool GoesWith(const std::string& contents) {
    const std::string name = UniqueName("shop");
    const std::string path = "/api/v1/namespaces/" + name;
    fed.Kubectl({"create", "namespace", name});
    AwaitDelivery();
    oslo.Api().CreateAll(contents, name);
    fed.Kubectl({"delete", "namespace", name});
    const auto is_deleted = [&] { return !Read(oslo, path, {"metadata", "deletionTimestamp"}).empty(); };
    Eventually("it is deleted or released", [&] { return is_deleted() || !IsMarked(oslo, path); });
    if (!is_deleted()) return false;
    // No controller runs here that would finish it.
    api::Json ns = oslo.Api().Get(path);
    api::Erase(ns, {"spec", "finalizers"});
    oslo.Api().Replace(path + "/finalize", ns);
    return true;
  }

  Member& oslo = *JoinMembers({""})[0];
};

TEST_F(Providers, WhatEveryNamespaceIsGivenDoesNotKeepOursButAPersonsObjectDoes) {
  const std::string istio = Object("ConfigMap", "istio-ca-root-cert", "labels: {istio.io/config: 'true'}");
  const std::string openshift =
      Object("ConfigMap", "openshift-service-ca.crt") + Object("ServiceAccount", "builder") +
      Object("ServiceAccount", "deployer") +
      Object("Secret", "builder-dockercfg-x7k2p",
             Annotated("kubernetes.io/service-account.name", "builder")) +
      "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "
      "'system:image-pullers'}, "
      "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:image-puller'}}\n";
  EXPECT_TRUE(GoesWith(istio + openshift));
  EXPECT_FALSE(GoesWith(istio + openshift + Object("Secret", "builder-dockercfg-mine")));
  EXPECT_FALSE(GoesWith(Object("ServiceAccount", "builder")));
  EXPECT_FALSE(GoesWith(Object("ConfigMap", "istio-ca-root-cert")));
}

TEST_F(Providers, LabelsThatTheMembersOwnNamespaceLacksAreNamedUntilItHasThem) {
  const std::string policy = "pod-security.kubernetes.io/enforce";
  const std::string path = "/api/v1/namespaces/shop";
  const api::Key key{.resource = "namespaces", .name = "shop"};
  oslo.Api().CreateAll(Object("Namespace", "shop", "labels: {" + policy + ": privileged}"));
  fed.Apply(Object("Namespace", "shop", "labels: {name: shop}") + ConfigMap("site", "1", "namespace: shop"));
  AwaitDelivery();

  fed.Kubectl({"label", "namespace", "shop", policy + "=restricted"});
  EXPECT_THAT(AwaitState(key, "oslo", CopyState::kConflict),
              AllOf(HasSubstr(policy), HasSubstr("adopt=true")));
  fed.Apply(ConfigMap("site", "2", "namespace: shop"));
  AwaitValue(oslo, ConfigMapPath("site", "shop"), "2");
  Patch(oslo.Api(), path, "metadata: {labels: {" + policy + ": restricted}}");
  AwaitState(key, "oslo", CopyState::kSynced);
  Patch(oslo.Api(), path, "metadata: {labels: {" + policy + ": baseline}}");
  AwaitState(key, "oslo", CopyState::kConflict);
  fed.Kubectl({"annotate", "namespace", "shop", fmt::format("{}=true", api::kAdopt)});
  AwaitDelivery();
  EXPECT_EQ(Read(oslo, path, {"metadata", "labels", policy}), "restricted");
}

TEST_F(Providers, TermsThatAProviderAddsToAWebhooksSelectorStayAndOthersAreRepaired) {
  const std::string path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/guard";
  const auto guard = [](const std::string& terms) {
    return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: "
           "{name: guard}, webhooks: "
           "[{name: guard.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: "
           "Ignore, clientConfig: "
           "{service: {name: w, namespace: w}}, namespaceSelector: {matchExpressions: [" +
           terms + "]}}]}";
  };
  const auto add_in_member = [&](const std::string& term) {
    api::Json patch = api::ParseYaml(
        "[{op: add, path: /webhooks/0/namespaceSelector/matchExpressions/-, value: " + term + "}]");
    ASSERT_TRUE(oslo.Api()
                    .Send({.method = "PATCH",
                           .target = path + "?fieldManager=admissionsenforcer",
                           .body = api::Serialize(patch),
                           .content_type = "application/json-patch+json"})
                    .Ok());
  };
  const std::string declared = "{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}";
  fed.Apply(guard(declared + ", {key: first, operator: DoesNotExist}"));
  AwaitDelivery();
  add_in_member("{key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}");
  add_in_member("{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, gke-gmp-system]}");
  Consistently("nothing is written", [&] { return Writes(oslo) == 1; });

  add_in_member("{key: team, operator: NotIn, values: [mine]}");
  Eventually("a person's exemption is removed",
             [&] { return !Read(oslo, path, {"webhooks"}).contains("mine"); });
  fed.Apply(guard("{key: second, operator: DoesNotExist}"));
  AwaitDelivery();
  EXPECT_THAT(Read(oslo, path, {"webhooks"}),
              AllOf(HasSubstr("second"), HasSubstr("aks"), HasSubstr("gke-gmp-system"),
                    Not(HasSubstr("first")), Not(HasSubstr(R"(["kube-system"])"))));
}

}  // namespace
}  // namespace kubefed::e2e
