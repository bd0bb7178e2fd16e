#include <boost/algorithm/string/replace.hpp>

#include "e2e/membership.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

// The member's context is in a file of its own, in another folder, merged through KUBECONFIG.
class AnyKubeconfig : public MembershipTest {
 protected:
  AnyKubeconfig() {
    fed.Write("team/ca.crt", oslo.Endpoint().authority);
    fed.environment["KUBECONFIG"] =
        fmt::format("{0}/absent::{0}/team/config:{1}", fed.Home().string(), fed.KubeconfigPath().string());
  }

  // Each is the inside of a YAML flow mapping.
  std::string Text(const std::string& user, const std::string& cluster = "") {
    return fmt::format(R"(# Ask the platform team before you edit this.
apiVersion: v1
kind: Config
clusters:
- name: c
  cluster: {{certificate-authority: ca.crt, {}}}
users:
- name: u
  user: {{{}}}
contexts:
- name: arn:aws:eks:eu/Team_A@oslo
  context: {{cluster: c, user: u}}
)",
                       cluster.empty() ? fmt::format("server: '{}/'", oslo.Endpoint().server) : cluster,
                       user);
  }
  std::string Token() { return "token: '" + oslo.Endpoint().token + "'"; }

  static Arguments JoinCommand() {
    return {"join", "oslo", "--cluster-context", "arn:aws:eks:eu/Team_A@oslo"};
  }

  // kubectl is the judge of what a good kubeconfig is.
  void ExpectJoins(const std::string& text, const Arguments& flags = {}) {
    SCOPED_TRACE(text);
    fed.Write("team/config", text);
    fed.Kubectl({"--context", JoinCommand().back(), "get", "--raw", kSystemProbe});
    Arguments command = JoinCommand();
    command.insert(command.end(), flags.begin(), flags.end());
    fed.Kubefed(command);
    ExpectSyncing();
  }

  std::string Plugin(const std::string& asked, const std::string& printed) {
    const std::string script = fed.Write("team/bin/sign-in", R"(#!/bin/sh
case $KUBERNETES_EXEC_INFO in *'"server"'*) ;; *) exit 3 ;; esac
echo "{\"apiVersion\": \"client.authentication.k8s.io/$1\", \"kind\": \"ExecCredential\", \"status\": {\"token\": \"$TOKEN\"}}"
)");
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    return fmt::format(
        "exec: {{apiVersion: client.authentication.k8s.io/{}, command: ./bin/sign-in, args: [{}], "
        "interactiveMode: Never, provideClusterInfo: true, env: [{{name: TOKEN, value: '{}'}}]}}",
        asked, printed, oslo.Endpoint().token);
  }

 private:
  static constexpr const char* kSystemProbe = "/api/v1/namespaces/kube-system";
};

TEST_F(AnyKubeconfig, WithCredentialsInFilesOrEmbedded) {
  const auth::KeyPair keys =
      auth::IssueClientCertificate(Tls().authority, "root", {"system:masters"}, FreshValidity());
  fed.Write("team/pki/me.crt", keys.certificate);
  fed.Write("team/pki/me.key", keys.key);
  fed.Write("team/token", oslo.Endpoint().token + "\r\n");
  ExpectJoins(Text("client-certificate: pki/me.crt, client-key: pki/me.key"));
  ExpectJoins(Text(fmt::format("client-certificate-data: {}, client-key-data: {}",
                               base::EncodeBase64(keys.certificate), base::EncodeBase64(keys.key))));
  ExpectJoins(Text("tokenFile: token"));
  ExpectJoins("\xEF\xBB\xBF" + boost::replace_all_copy(Text(Token()), "\n", "\r\n"));
  EXPECT_THAT(StoredEndpoint().key, IsEmpty());

  // It finds the context again by itself.
  fed.Kubefed({"unjoin", "oslo"});
  EXPECT_FALSE(oslo.Api().Has(kSystemNamespacePath));
}

TEST_F(AnyKubeconfig, ActsAsTheUserThatItImpersonates) {
  fed.Write("team/config", Text(Token() + ", as: nobody"));
  EXPECT_THAT(Refusal(JoinCommand()), HasSubstr("User \"nobody\" cannot"));
  ExpectJoins(Text(Token() + ", as: nobody, as-groups: ['system:masters']"));
}

TEST_F(AnyKubeconfig, WithAnExecPluginOfACurrentVersion) {
  const auto names_plugin_and_version =
      AllOf(HasSubstr("./bin/sign-in"), HasSubstr("v1alpha1"), HasSubstr("v1beta1"));
  for (const char* asked : {"v1alpha1", "v1beta1"}) {
    fed.Write("team/config", Text(Plugin(asked, "v1alpha1")));
    EXPECT_THAT(Refusal(JoinCommand()), names_plugin_and_version);
  }
  EXPECT_FALSE(oslo.Api().Has(kSystemNamespacePath));

  ExpectJoins(Text(Plugin("v1beta1", "v1beta1")));
  ExpectJoins(Text(Plugin("v1", "v1")));
  EXPECT_NE(StoredEndpoint().token, oslo.Endpoint().token);
  EXPECT_THAT(Refusal({"join", "oslo", "--credentials-kubeconfig", fed.Home() / "team/config"}),
              HasSubstr("the hub never runs"));
}

TEST_F(AnyKubeconfig, ThroughAGatewayWithAPathPrefix) {
  FaultProxy gateway(oslo.Endpoint(), "/k8s/clusters/c-1");
  const std::string text = Text(Token(), fmt::format("server: '{}'", gateway.Endpoint().server));
  ExpectJoins(text);
  EXPECT_EQ(Cluster().server, gateway.Endpoint().server);

  // One with a sign-in of its own turns the account's token away.
  bool issued = false;
  gateway.SetRule([&](const ProxiedRequest& request) {
    issued = issued || request.Mentions("/token");
    return issued && request.Mentions("kube-system") ? Fault{.action = Fault::Action::kAnswer, .code = 401}
                                                     : Fault();
  });
  EXPECT_THAT(Refusal(JoinCommand()), HasSubstr("the token does not work at " + gateway.Endpoint().server));
}

TEST_F(AnyKubeconfig, ThroughATunnelThatTheHubMayOrMayNotShare) {
  const std::string& direct = oslo.Endpoint().server;
  const std::string port = std::to_string(FreePort());
  std::optional<Process> tunnel = fed.Spawn(
      {"python3", SourcePath("e2e/testdata/tunnel.py"), port, direct.substr(direct.rfind(':') + 1)});
  Eventually("the tunnel listens", [&] { return !tunnel->Out().empty(); });
  const auto through = [&](const std::string& scheme) {
    return Text(
        Token(),
        fmt::format(
            "server: 'https://oslo.invalid:6443', tls-server-name: localhost, proxy-url: '{}://127.0.0.1:{}'",
            scheme, port));
  };
  for (const char* scheme : {"http", "socks5"}) {
    ExpectJoins(through(scheme));
    EXPECT_THAT(StoredEndpoint().proxy_url, testing::StartsWith(scheme));
    EXPECT_EQ(Cluster().tls_server_name, "localhost");
  }

  ExpectJoins(through("socks5"), {"--server-address", direct, "--proxy-url", "none"});
  ExpectJoins(through("socks5"));
  tunnel.reset();
  EXPECT_THAT(StoredEndpoint().proxy_url, IsEmpty());
  ExpectSyncing();
}

}  // namespace
}  // namespace kubefed::e2e
