// Helm, with a chart that knows nothing of federations.
#include <set>

#include "e2e/harness/fixture.h"
#include "federation/api/schema/names.h"

namespace kubefed::e2e {
namespace {

using testing::HasSubstr;

const std::string kDeployment = "/apis/apps/v1/namespaces/ops/deployments/operator";
const std::string kAccount = "/api/v1/namespaces/ops/serviceaccounts/operator";
// Helm puts no mark on what is in a chart's crds folder.
const std::string kUnmarkedDefinition =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.operator.example.com";
const std::vector<std::string> kParts = {
    "/api/v1/namespaces/ops",
    "/api/v1/namespaces/ops/configmaps/operator-hook",
    "/api/v1/namespaces/ops/services/operator",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/operator",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gizmos.operator.example.com",
    "/apis/operator.example.com/v1/namespaces/ops/gadgets/operator",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/operator",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles/operator",
    "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/operator",
    kAccount,
    kDeployment,
};

class Helm : public FederationTest {
 protected:
  std::string Run(Arguments arguments) {
    arguments.insert(arguments.end(), {"--namespace", "ops"});
    return fed.Helm(std::move(arguments));
  }

  static std::string Containers(ApiClient& server) {
    return api::Serialize(api::ArrayAt(server.Get(kDeployment), {"spec", "template", "spec", "containers"}));
  }

  void LifeCycle(const std::string& mode) {
    const std::string first =
        R"([{"env":[{"name":"DEBUG","value":"1"}],"image":"example.com/operator:1","name":"operator"}])";
    Run({"install", "op", chart, "--create-namespace", mode});
    for (const std::string& part : kParts) EXPECT_TRUE(fed.Hub().Has(part)) << part;
    EXPECT_EQ(Containers(fed.Hub()), first);
    Run({"upgrade", "op", chart, "--set", "image=newer,debug=false", mode});
    EXPECT_EQ(Containers(fed.Hub()), R"([{"image":"newer","name":"operator"}])");
    Run({"rollback", "op", "1", mode});
    EXPECT_EQ(Containers(fed.Hub()), first);
    EXPECT_THAT(Run({"history", "op"}), HasSubstr("Rollback to 1"));
    Run({"uninstall", "op"});
    EXPECT_FALSE(fed.Hub().Has(kDeployment));
    EXPECT_EQ(fed.Kubectl({"get", "secrets", "-n", "ops", "-o", "name"}), "");
  }

  // Upgrades from the whole federation's context, and returns all that the hub ever wrote to `outside`.
  std::vector<std::string> WritesOutside(Member& inside, Member& outside) {
    for (const std::string& part : kParts) Eventually(part, [&] { return inside.Api().Has(part); });
    Run({"upgrade", "op", chart, "--set", "image=newer"});
    Eventually("the upgrade arrives",
               [&] { return testing::Value(Containers(inside.Api()), HasSubstr("newer")); });
    // Once this is there, the member has had its turn at everything before it.
    fed.Kubectl({"create", "configmap", "everywhere"});
    std::set<std::string> names;
    Eventually("an unscoped object arrives", [&] {
      for (const AuditedRequest& write : outside.HubWrites()) names.insert(write.name);
      return names.contains("everywhere");
    });
    EXPECT_TRUE(api::ArrayAt(inside.Api().Get("/api/v1/namespaces/ops/secrets"), {"items"}).empty());
    return {names.begin(), names.end()};
  }

  const std::string chart = SourcePath("e2e/testdata/operator");
};

TEST_F(Helm, InstallsUpgradesRollsBackAndUninstalls) { LifeCycle("--server-side=true"); }

TEST_F(Helm, DoesTheSameWithClientSidePatches) { LifeCycle("--server-side=false"); }

TEST_F(Helm, AChartsOwnBindingOpensNothingOnTheHub) {
  Run({"install", "op", chart, "--create-namespace"});
  client::Endpoint endpoint = fed.Hub().Target();
  endpoint.certificate = endpoint.key = "";
  endpoint.token =
      api::StringAt(fed.Hub().Create(kAccount + "/token", api::JsonObject()), {"status", "token"});
  EXPECT_EQ(ApiClient(endpoint).Send({.target = kDeployment}).code, 403);
}

TEST_F(Helm, AScopedContextPlacesTheWholeChart) {
  const auto members = JoinMembers({"region=eu", "region=us"});
  fed.Kubefed({"context", "eu", "--clusters", "region in (eu)"});
  Run({"--kube-context", "eu", "install", "op", chart, "--create-namespace"});
  EXPECT_THAT(WritesOutside(*members[0], *members[1]), testing::ElementsAre("everywhere"));
  EXPECT_TRUE(members[0]->Api().Has(kUnmarkedDefinition));
}

TEST_F(Helm, TheReleasesNamespaceBoundsAllThatHelmMarks) {
  const auto members = JoinMembers({"region=eu", "region=us"});
  fed.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: ops, annotations: {" +
            std::string(api::kClusterSelector) + ": region=eu}}}");
  Run({"install", "op", chart});
  EXPECT_THAT(WritesOutside(*members[0], *members[1]),
              testing::ElementsAre("everywhere", "gadgets.operator.example.com"));
}

}  // namespace
}  // namespace kubefed::e2e
