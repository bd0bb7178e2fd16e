// Who gets into the running hub, and how much it takes in.
#include <fmt/core.h>

#include "e2e/harness/fixture.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kMaps = "/api/v1/namespaces/default/configmaps";

class Access : public FederationTest {
 protected:
  // `arguments` are those of `kubefed credentials`.
  void BecomeUser(Arguments arguments) {
    arguments.emplace(arguments.begin(), "credentials");
    kubeconfig = fed.Write("user.kubeconfig", fed.Kubefed(std::move(arguments)));
  }
  Output AsUser(Arguments arguments) {
    arguments.insert(arguments.begin(), {"kubectl", "--kubeconfig", kubeconfig});
    return fed.Try(arguments);
  }
  int ListWithToken(const std::string& token) {
    const client::Endpoint& hub = fed.Hub().Target();
    return ApiClient({.server = hub.server, .authority = hub.authority, .token = token})
        .Send({.target = kMaps})
        .code;
  }

  std::string kubeconfig;
};

TEST_F(Access, ACertificateHoldsItsRoleInItsNamespaceOnly) {
  fed.Kubectl({"create", "namespace", "team"});
  BecomeUser({"ada", "--groups", "devs", "--role", "edit", "-n", "team"});
  EXPECT_THAT(AsUser({"auth", "whoami"}).out,
              AllOf(ContainsRegex("Username +ada"), HasSubstr("[devs system:authenticated]")));
  EXPECT_EQ(AsUser({"auth", "can-i", "create", "deployments"}).out, "yes\n");
  EXPECT_EQ(AsUser({"auth", "can-i", "create", "deployments", "-n", "default"}).out, "no\n");
  EXPECT_THAT(AsUser({"auth", "can-i", "--list"}).out, ContainsRegex("deployments.apps .*create"));
  EXPECT_EQ(fed.Kubectl({"auth", "can-i", "get", "secrets", "-n", "team", "--as", "ada"}), "yes\n");

  EXPECT_TRUE(AsUser({"create", "secret", "generic", "s", "--from-literal=k=hunter2"}).Ok());
  EXPECT_THAT(AsUser({"create", "configmap", "m", "-n", "default"}).err,
              HasSubstr(R"(User "ada" cannot create)"));
  EXPECT_THAT(AsUser({"get", "secrets", "--as", "admin"}).err, HasSubstr("cannot impersonate"));
  EXPECT_THAT(
      base::ReadFile(fed.DataDir() / "audit.log"),
      AllOf(ContainsRegex(R"("code":201,"name":"s","namespace":"team".*"user":"ada")"),
            ContainsRegex(R"("code":403,"namespace":"default".*"user":"ada")"), Not(HasSubstr("hunter2"))));
  fed.Kubectl({"delete", "rolebindings", "--all", "-n", "team"});
  EXPECT_THAT(AsUser({"get", "secrets"}).err, HasSubstr("Forbidden"));
}

TEST_F(Access, AClusterAdminGetsNoMemberCredentials) {
  JoinMembers({"region=eu"});
  BecomeUser({"ada", "--role", "cluster-admin"});
  const Output all = AsUser({"get", "secrets", "-A", "-o", "name"});
  EXPECT_TRUE(all.Ok());
  EXPECT_EQ(all.out, "");
  EXPECT_NE(fed.Kubectl({"get", "secrets", "-A", "-o", "name"}), "");
  EXPECT_THAT(AsUser({"get", "secrets", "-n", "federation-system"}).err, HasSubstr("system:masters"));
  EXPECT_THAT(
      AsUser({"patch", "cluster", "oslo", "--type=merge", "-p", R"({"spec":{"insecureSkipTLSVerify":true}})"})
          .err,
      HasSubstr("system:masters"));
}

TEST_F(Access, ATokenOutlivesARestartButNotItsAccount) {
  fed.Kubectl({"create", "serviceaccount", "robot"});
  std::string token = fed.Kubectl({"create", "token", "robot"});
  std::erase(token, '\n');
  fed.Kubectl({"create", "rolebinding", "robot", "--clusterrole=view", "--serviceaccount=default:robot"});
  EXPECT_EQ(ListWithToken(""), 401);
  EXPECT_EQ(ListWithToken(token), 403);
  fed.Kubectl({"annotate", "rolebinding", "robot", "federation.kubernetes.io/hub-only=true"});
  fed.KillHub();
  fed.StartHub();
  EXPECT_EQ(ListWithToken(token), 200);
  fed.Kubectl({"delete", "serviceaccount", "robot"});
  EXPECT_EQ(ListWithToken(token), 401);
}

TEST_F(Access, InputPastALimitIsRefusedAndTheHubServesOn) {
  const auto post = [&](std::string body, const char* type = "application/json") {
    return fed.Hub()
        .Send({.method = "POST", .target = kMaps, .body = std::move(body), .content_type = type})
        .code;
  };
  const auto map_of = [](char letter, size_t count) {
    return api::Serialize(api::JsonObject{{"metadata", api::JsonObject{{"generateName", "m"}}},
                                          {"data", api::JsonObject{{"k", std::string(count, letter)}}}});
  };
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);

  EXPECT_EQ(post(map_of('x', 4'000'000)), 413);
  EXPECT_EQ(post(map_of('\n', 900'000)), 413);  // Each takes two bytes in JSON.
  EXPECT_EQ(post(map_of('x', 1'100'000)), 422);
  EXPECT_EQ(post(std::string(1'000'000, '[')), 400);
  EXPECT_EQ(post(aliases, "application/yaml"), 400);
  // Not through our own client: libcurl stalls on a header longer than twice its upload buffer.
  EXPECT_THAT(fed.Try({"kubectl", "get", "--raw", kMaps + "?x=" + std::string(70'000, 'x')}).err,
              HasSubstr("the header is over the limit of 65536 bytes"));
  EXPECT_EQ(post(map_of('x', 1'000'000)), 201);
}

}  // namespace
}  // namespace kubefed::e2e
