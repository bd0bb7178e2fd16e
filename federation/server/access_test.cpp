#include "federation/server/testing.h"

namespace kubefed::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kRbac = "/apis/rbac.authorization.k8s.io/v1";
const std::string kRoles = kRbac + "/namespaces/default/roles";
const std::string kBindings = kRbac + "/namespaces/default/rolebindings";
const std::string kClusterBindings = kRbac + "/clusterrolebindings";
const std::string kAccounts = "/api/v1/namespaces/default/serviceaccounts";
const std::string kHubOnly = fmt::format("{}: 'true'", api::kHubOnly);
constexpr std::string_view kReadMaps =
    R"({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]})";
constexpr std::string_view kReadNodes = R"({"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]})";

std::string Role(std::string_view name, std::string_view rule, std::string_view annotations = "") {
  return fmt::format("{{metadata: {{name: '{}', annotations: {{{}}}}}, rules: [{}]}}", name, annotations,
                     rule);
}

std::string Binding(std::string_view kind, std::string_view role, std::string_view annotations = "") {
  return fmt::format(
      "{{metadata: {{generateName: b-, annotations: {{{}}}}}, roleRef: {{kind: {}, name: '{}'}}, "
      "subjects: [{{kind: Group, name: team}}, {{kind: ServiceAccount, name: robot}}]}}",
      annotations, kind, role);
}

std::string Overriding(std::string_view patch) {
  return fmt::format(R"({}: '[{{"clusters": "a", "patch": {}}}]')", api::kOverrides, patch);
}

class Rights : public ApiTest {
 protected:
  // Binds the role to alice on the hub, and goes on as her.
  void Grant(const std::string& bindings, std::string_view role) {
    user = admin;
    EXPECT_THAT(Post(bindings, Binding("ClusterRole", role, kHubOnly)), Is(201));
    user = alice;
  }

  const auth::User alice = {"alice", {"team"}};
};

TEST_F(Rights, NobodyGetsInWithoutACredential) {
  EXPECT_THAT(Finish(server->Handle({.target = kMaps})), Is(401));
  EXPECT_THAT(Finish(server->Handle({.target = "/apis"})), Is(401));
  EXPECT_THAT(Send({.target = kMaps, .bearer_token = "a.b.c"}), Is(401));
  EXPECT_THAT(Finish(server->Handle({.target = "/readyz"})), Is(200));
  server->Drain();
  EXPECT_THAT(Get("/readyz"), Is(503));
}

TEST_F(Rights, OnlyAHubOnlyBindingCountsAndOnlyInItsNamespace) {
  Post(kClusterBindings, Binding("ClusterRole", "cluster-admin"));
  user = alice;
  EXPECT_THAT(Get(kMaps), Is(403, R"(User "alice" cannot list resource "configmaps")"));
  Grant(kBindings, "view");
  Restart();
  EXPECT_THAT(Get(kMaps), Is(200));
  EXPECT_THAT(Get(kNamespaces + "/default"), Is(200));
  EXPECT_THAT(Get("/api/v1/configmaps"), Is(403));
  EXPECT_THAT(Get(kSecrets), Is(403));
  EXPECT_THAT(Post(kMaps, "metadata: {name: a}"), Is(403));
  Grant(kBindings, "edit");
  Make(kSecrets, "s");
  EXPECT_THAT(Patch(kNamespaces + "/default", "metadata: {labels: {a: b}}"), Is(403));
}

TEST_F(Rights, ARuleForANameAllowsThatNameAndNoCreate) {
  Post(kRbac + "/clusterroles",
       Role("one", "{apiGroups: [''], resources: [configmaps], resourceNames: [a], verbs: [list, patch]}"));
  Make(kMaps, "b");
  Grant(kBindings, "one");
  EXPECT_THAT(Get(kMaps), Is(403));
  EXPECT_THAT(Get(kMaps + "?fieldSelector=metadata.name%3Da"), Is(200));
  EXPECT_THAT(Apply(kMaps + "/a", "{apiVersion: v1, kind: ConfigMap}"), Is(403, "cannot create"));
}

TEST_F(Rights, BuiltInRolesChangeOnlyByHubOnlyAggregation) {
  EXPECT_THAT(Patch(kRbac + "/clusterroles/view",
                    "metadata: {annotations: {federation.kubernetes.io/hub-only: 'false'}}"),
              Is(403));
  EXPECT_THAT(Patch(kRbac + "/clusterroles/view", "rules: []"), Is(403));
  EXPECT_THAT(Delete(kRbac + "/clusterroles/view"), Is(403));
  Post(kRbac + "/clusterroles", Role("nodes", kReadNodes));
  Patch(kRbac + "/clusterroles/nodes",
        "metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}");
  Grant(kClusterBindings, "edit");
  EXPECT_THAT(Get("/api/v1/nodes/n"), Is(403));
  user = admin;
  Patch(kRbac + "/clusterroles/nodes", "metadata: {annotations: {" + kHubOnly + "}}");
  user = alice;
  EXPECT_THAT(Get("/api/v1/nodes/n"), Is(404));
}

TEST_F(Rights, NoRoleGrantsMoreThanItsAuthorHoldsInAnyMember) {
  Grant(kBindings, "admin");
  const auto with = [&](const std::string& patch) {
    return Post(kRoles + "?dryRun=All", Role("r", kReadMaps, Overriding(patch)));
  };
  EXPECT_THAT(Post(kRoles, Role("r", kReadNodes)), Is(403, R"(get resource "nodes")"));
  EXPECT_THAT(Post(kRoles, Role("r", "{apiGroups: [''], resources: ['*'], verbs: [get]}")), Is(403));
  EXPECT_THAT(with(fmt::format(R"({{"rules": [{}]}})", kReadMaps)), Is(201));
  EXPECT_THAT(with(fmt::format(R"({{"rules": [{}]}})", kReadNodes)), Is(403));
  EXPECT_THAT(with(fmt::format(R"([{{"op": "add", "path": "/rules/-", "value": {}}}])", kReadMaps)), Is(201));
  EXPECT_THAT(with(fmt::format(R"([{{"op": "add", "path": "/rules/-", "value": {}}}])", kReadNodes)),
              Is(403));
  EXPECT_THAT(with(R"([{"op": "add", "path": "/rules/0/resources/-", "value": "nodes"}])"),
              Is(403, "escalate"));
  EXPECT_THAT(
      with(R"j({"rules": [{"apiGroups": [""], "resources": ["$(cluster.name)"], "verbs": ["get"]}]})j"),
      Is(403));
}

TEST_F(Rights, NoBindingGrantsMoreThanItsAuthorHoldsInAnyMember) {
  Post(kRoles, Role("plain", kReadMaps));
  Post(kRoles, Role("system:plain", kReadMaps));
  Post(kRoles, Role("hub", kReadMaps, kHubOnly));
  Post(kRoles, Role("eu", kReadMaps, fmt::format("{}: region=eu", api::kClusterSelector)));
  Post(kRoles, Role("overridden", kReadMaps, Overriding(fmt::format(R"({{"rules": [{}]}})", kReadNodes))));
  Grant(kBindings, "admin");
  EXPECT_THAT(Post(kBindings, Binding("ClusterRole", "edit")), Is(201));
  EXPECT_THAT(Post(kBindings, Binding("ClusterRole", "cluster-admin")), Is(403));
  EXPECT_THAT(Post(kBindings, Binding("Role", "plain")), Is(201));
  EXPECT_THAT(Post(kBindings, Binding("Role", "hub", kHubOnly)), Is(201));
  for (const char* role : {"members-only", "system:plain", "hub", "eu", "overridden"})
    EXPECT_THAT(Post(kBindings, Binding("Role", role)), Is(403)) << role;
  EXPECT_THAT(Post(kBindings, Binding("Role", "plain", Overriding(R"({"subjects": []})"))), Is(201));
  EXPECT_THAT(Post(kBindings, Binding("Role", "plain", Overriding(R"({"roleRef": {"name": "x"}})"))),
              Is(403, "roleRef"));

  user = admin;
  Post(
      kRbac + "/clusterroles",
      Role("binder", "{apiGroups: ['*'], resources: [roles], resourceNames: [members-only], verbs: [bind]}"));
  Grant(kBindings, "binder");
  EXPECT_THAT(Post(kBindings, Binding("Role", "members-only")), Is(201));
}

TEST_F(Rights, MemberCredentialsAreForMastersWhateverRbacSays) {
  const std::string secrets = "/api/v1/namespaces/federation-system/secrets";
  const std::string clusters = "/apis/federation/v1beta1/clusters";
  const std::string spec =
      "spec: {serverAddressByClientCIDRs: [{serverAddress: 'https://a'}], secretRef: {name: oslo}}";
  Make(secrets, "oslo");
  Make(kSecrets, "mine");
  Post(clusters, "{metadata: {name: oslo}, " + spec + "}");
  Grant(kClusterBindings, "cluster-admin");
  for (const Reply& reply :
       {Get(secrets), Get(secrets + "/oslo"), Get(secrets + "?watch=1"), Patch(secrets + "/oslo", "{}"),
        Delete(secrets), Delete(secrets + "/oslo"), Post(secrets, "metadata: {name: x}")})
    EXPECT_THAT(reply, Is(403, "system:masters"));
  EXPECT_THAT(Get("/api/v1/secrets").Names(), ElementsAre("mine"));
  const Response watch = clock.Run(Start({.target = "/api/v1/secrets?watch=1"}));
  EXPECT_THAT(clock.Run(watch.stream->Next()),
              testing::AllOf(HasSubstr("mine"), testing::Not(HasSubstr("oslo"))));
  EXPECT_THAT(Send({.target = secrets, .impersonate = admin}), Is(403, "impersonate"));

  EXPECT_THAT(Post(clusters, "{metadata: {name: twin}, " + spec + "}"), Is(403));
  for (const char* patch : {"spec: {serverAddressByClientCIDRs: [{serverAddress: 'https://b'}]}",
                            "spec: {secretRef: {name: paris}}", "spec: {insecureSkipTLSVerify: true}"})
    EXPECT_THAT(Patch(clusters + "/oslo", patch), Is(403)) << patch;
  EXPECT_THAT(Patch(clusters + "/oslo", "{metadata: {labels: {a: b}}, spec: {paused: true}}"), Is(200));
}

TEST_F(Rights, ATokenEndsWithItsTimeOrItsAccount) {
  Make(kAccounts, "robot");
  Post(kBindings, Binding("ClusterRole", "view", kHubOnly));
  const auto issue = [&](std::string_view spec) {
    return Post(kAccounts + "/robot/token", spec).Text({"status", "token"});
  };
  const auto list = [&](const std::string& token) { return Send({.target = kMaps, .bearer_token = token}); };
  const std::string brief = issue("spec: {expirationSeconds: 600}");
  const std::string token = issue("{}");
  EXPECT_THAT(list(brief), Is(200));
  EXPECT_THAT(list(issue("spec: {audiences: [vault]}")), Is(401));
  EXPECT_THAT(list(token.substr(0, token.rfind('.')) + brief.substr(brief.rfind('.'))), Is(401));
  clock.Advance(std::chrono::minutes(10));
  EXPECT_THAT(list(brief), Is(401));

  const Response watch = clock.Run(Start({.target = kMaps + "?watch=1", .bearer_token = token}));
  base::Task<std::string> next = watch.stream->Next();
  Delete(kAccounts + "/robot");
  Make(kAccounts, "robot");
  Make(kMaps, "later");
  EXPECT_THAT(list(token), Is(401));
  EXPECT_EQ(clock.Run(std::move(next)), "");
}

TEST_F(Rights, AComputedResourceLearnsWhatItsCallerMayGet) {
  server->AddComputed("GET", "/apis/federation/v1beta1/probes",
                      [](const registry::ComputedRequest& caller) -> base::Task<api::Json> {
                        co_return api::JsonObject{
                            {"allowed", caller.may_get({caller.Parameter("resource"), "default", "a"})}};
                      });
  Grant(kBindings, "view");
  EXPECT_EQ(Get("/apis/federation/v1beta1/probes?resource=deployments.apps").At({"allowed"}), "true");
  EXPECT_EQ(Get("/apis/federation/v1beta1/probes?resource=secrets").At({"allowed"}), "false");
}

TEST_F(Rights, MetricsTakeARuleForTheirPath) {
  Grant(kClusterBindings, "admin");
  EXPECT_THAT(Get("/metrics"), Is(403, "cannot get path"));
  EXPECT_THAT(Finish(server->Handle({.target = "/metrics"})), Is(401));
  user = admin;
  Post(kRbac + "/clusterroles",
       Role("scraper", R"({"nonResourceURLs": ["/metrics"], "verbs": ["get"]})", kHubOnly));
  Grant(kClusterBindings, "scraper");
  Get("/apis/made.up/v1/things");
  Get(kMaps);

  base::Task<Response> scrape = server->Handle({.target = "/metrics", .user = alice});
  ASSERT_TRUE(scrape.Done());
  const std::string page = scrape.Get().body;
  EXPECT_THAT(page, HasSubstr(R"(kubefed_requests_total{verb="list",resource="configmaps",code="200"} 1)"));
  EXPECT_THAT(page, HasSubstr(R"(kubefed_requests_total{verb="list",resource="",code="404"} 1)"));
}

TEST_F(Rights, EachWriteLeavesAnAuditLineWithoutItsContent) {
  Post(kSecrets, "{metadata: {name: s}, stringData: {k: hunter2}}");
  Get(kSecrets);
  Send({.method = "DELETE", .target = kSecrets + "/a%0Ab", .impersonate = alice});
  EXPECT_THAT(
      audit,
      ElementsAre(
          R"({"code":201,"name":"s","namespace":"default","resource":"secrets","time":"2027-01-15T08:00:00Z","user":"admin","verb":"create"})",
          HasSubstr(R"({"as":"alice","code":403,"name":"a\nb")")));
}

TEST_F(Rights, AHugeNameIsCutShortInTheAuditLog) {
  EXPECT_THAT(Post(kSecrets, fmt::format("metadata: {{name: {}}}", std::string(100'000, 'a'))), Is(422));
  ASSERT_EQ(audit.size(), 1);
  const api::Json line = api::ParseJson(audit.front());
  EXPECT_EQ(api::StringAt(line, {"name"}), std::string(512, 'a'));
}

}  // namespace
}  // namespace kubefed::server
