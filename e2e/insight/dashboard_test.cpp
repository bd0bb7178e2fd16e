#include <csignal>

#include "e2e/insight/browser.h"
#include "e2e/insight/fixture.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

const std::string kNames = "#table tbody th a";
const std::string kMarkup = "<img src=x onerror=document.title=1><b>";

class Dashboard : public InsightTest {
 protected:
  static Browser& Page() {
    static Browser browser;
    return browser;
  }

  void Start(Arguments flags = {}) {
    flags.insert(flags.begin(), {"kubefed", "dashboard"});
    command = fed.Spawn(flags);
    Eventually("it prints its address", [&] { return command->Out().ends_with('\n'); });
    address = command->Out();
    address.pop_back();
    origin = address.substr(0, address.find("/#"));
    key = address.substr(address.find('=') + 1, 32);
  }
  void Open(Arguments flags = {}) {
    Start(std::move(flags));
    Page().Open("about:blank");
    Page().Errors();
    Page().Open(address);
  }
  static void Await(const std::string& selector, const testing::Matcher<std::vector<std::string>>& wanted,
                    const std::string& property = "innerText") {
    Eventually(selector + " is as expected", [&] {
      const std::vector<std::string> texts = Page().Texts(selector, property);
      if (!wanted.Matches(texts)) throw std::runtime_error(testing::PrintToString(texts));
      return true;
    });
  }
  client::Response Ask(const std::string& target, const Arguments& headers,
                       const std::string& method = "GET") {
    Arguments curl{"curl", "--silent", "--noproxy",    "*", "--write-out", "%{stderr}%{http_code}",
                   "-X",   method,     origin + target};
    for (const std::string& header : headers) curl.insert(curl.end(), {"-H", header});
    const Output output = fed.Try(curl);
    return {.code = std::stoi(output.err), .body = output.out};
  }

  std::optional<Process> command;
  std::string address;
  std::string origin;
  std::string key;
};

TEST_F(Dashboard, ShowsProblemsFirstFollowsChangesAndWorksByKeyboard) {
  const auto members = JoinMembers({"region=eu", "region=us"});
  members[1]->Api().CreateAll(ConfigMap("taken"));
  fed.Apply(ConfigMap("everywhere") + ConfigMap("local", "a: b", Selecting("region=eu")) +
            ConfigMap("taken"));
  Open({"-n", "default"});
  Await("#table .cell .mark",
        ElementsAre("paris: Conflict", "oslo: Synced", "paris: Synced", "oslo: Synced", "paris: Not selected",
                    "oslo: Synced"),
        "ariaLabel");
  Await("#table .cell .mark", ElementsAre("≠", "✓", "✓", "✓", "·", "✓"));
  Await(kNames, ElementsAre("taken", "everywhere", "local"));
  EXPECT_THAT(api::Serialize(Page().Run("return location.href")), Not(HasSubstr(key)));

  Page().Press("/");
  Page().Press("LOC");
  Await(kNames, ElementsAre("local"));
  Page().Press(Browser::kDown);
  Page().Press(Browser::kEnter);
  Await("#detail:focus",
        ElementsAre(AllOf(HasSubstr("its selector needs region=eu"), HasSubstr("ConfigMap in default"))));
  Page().Press(Browser::kEscape);
  Await("a:focus", ElementsAre("local"));
  // The row is drawn again, and keeps the focus.
  fed.Kubectl({"label", "cluster", "paris", "region=eu", "--overwrite"});
  Await("#table .copies", ElementsAre("2 synced"));
  Await("a:focus", ElementsAre("local"));

  Page().Open(origin + "/#problems=true");
  Await(kNames, ElementsAre("taken"));
  Page().Click("#table .cell");
  Await("#detail", ElementsAre(AllOf(HasSubstr("the member has its own object"), HasSubstr("CopyConflict"))));
  EXPECT_THAT(Page().Errors(), IsEmpty());
  EXPECT_THAT(api::FromJson<std::vector<std::string>>(
                  Page().Run("return performance.getEntriesByType('resource').map(each => each.name)")),
              AllOf(Not(IsEmpty()), Each(StartsWith(origin))));

  command->Signal(SIGINT);
  EXPECT_TRUE(command->Wait().Ok());
  Await("#failure", ElementsAre(HasSubstr("has stopped")));
}

TEST_F(Dashboard, ShowsSharesAndWaves) {
  JoinMembers({"region=eu", "region=us"});
  // With no controllers in the members, the first wave never ends.
  fed.Apply(Deployment(9, "web:1", R"(federation.kubernetes.io/rollout: '{"waves": ["region=us"]}',
    federation.kubernetes.io/deployment-preferences: '{"clusters": {"oslo": {"weight": 1}, "paris": {"weight": 2}}}')"));
  Open();
  Await("#table .copies", ElementsAre(HasSubstr("1 pending1 progressing")));
  Page().Click(kNames);
  Await("#detail .waves li", ElementsAre(AllOf(HasSubstr("Wave 1"), HasSubstr("paris")),
                                         AllOf(HasSubstr("Wave 2"), HasSubstr("oslo"))));
  // A cluster has no share until its wave comes.
  Await("#detail .share", ElementsAre("–", "6"));
}

TEST_F(Dashboard, NamesAndMessagesStayText) {
  Member& member = *SharedMembers(1)[0];
  FaultProxy proxy(member.Endpoint());
  fed.Join("oslo", proxy.Endpoint(), "region=eu");
  proxy.SetRule([](const ProxiedRequest& request) {
    if (!request.IsWrite() || !request.Mentions("/roles/")) return Fault();
    return Fault{.action = Fault::Action::kAnswer,
                 .code = 403,
                 .body = fmt::format(R"({{"kind": "Status", "code": 403, "message": "{}"}})", kMarkup)};
  });
  const std::string name = kMarkup + "&#?";
  fed.Hub().CreateAll(fmt::format(
      "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: '{}'}}}}", name));
  Open({"-n", "default"});
  Await(kNames, ElementsAre(name));
  Page().Click(kNames);
  Await("#detail .reason", AllOf(Contains(kMarkup), Contains("cluster oslo: " + kMarkup)));
  Await("#detail h2", ElementsAre(StartsWith(name)));
  EXPECT_THAT(Page().Texts("main img, main b"), IsEmpty());
  EXPECT_THAT(Page().Errors(), IsEmpty());

  proxy.Refuse();
  Page().Click("#views a:last-child");
  Await("#table tbody tr",
        ElementsAre(AllOf(HasSubstr("oslo"), HasSubstr("Not ready"), HasSubstr("region=eu"))));
}

TEST_F(Dashboard, PagesAndShowsOnlyWhatTheCallerMayRead) {
  JoinMembers({"region=eu"});
  std::string manifest = Secret() + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: other}}\n" +
                         ConfigMap("hidden", "a: b", "namespace: other");
  for (int i = 10; i < 70; ++i) manifest += ConfigMap(fmt::format("map{}", i));
  fed.Hub().CreateAll(manifest);
  AwaitDelivery();
  Open({"--kubeconfig", KubeconfigFor({"ada", "--role", "view", "-n", "default"})});
  Await(kNames, SizeIs(50));
  Page().Click("a[aria-label='Next objects']");
  Await(kNames,
        AllOf(Contains("map69"), Not(Contains("map10")), Not(Contains("login")), Not(Contains("hidden"))));
  Await("select[name=namespace] option", ElementsAre("All", "default"));

  Page().Open(origin + "/#view=clusters&object=secrets/default/login");
  Await("#detail", ElementsAre(AllOf(HasSubstr("forbidden"), Not(HasSubstr("region")))));
  Await("#table tbody tr", ElementsAre(AllOf(HasSubstr("oslo"), Not(HasSubstr("region")))));
  Page().Open(origin + "/#view=clusters&clusters=region%3Deu");
  Await("#table", ElementsAre("No cluster matches."));
  Page().Open(origin + "/#clusters=region+in+(");
  Await("#failure", ElementsAre(HasSubstr("no label selector")));
}

TEST_F(Dashboard, IsClosedToOtherSitesAndUsersAndOnlyReads) {
  fed.Apply(Secret());
  Start();
  const std::string keyed = "Authorization: Bearer " + key;
  EXPECT_EQ(Ask("/data/grid", {keyed}).code, 200);
  EXPECT_EQ(Ask("/data/grid", {}).code, 401);
  EXPECT_EQ(Ask("/data/grid", {keyed + "x"}).code, 401);
  EXPECT_EQ(Ask("/data/grid", {keyed, "Host: other.example"}).code, 403);
  EXPECT_EQ(Ask("/data/grid", {keyed, "Sec-Fetch-Site: same-site"}).code, 403);
  EXPECT_EQ(Ask("/data/grid", {keyed}, "DELETE").code, 405);
  EXPECT_EQ(Ask("/data/grid?limit=100000", {keyed}).code, 400);
  EXPECT_EQ(Ask("/api/v1/secrets", {keyed}).code, 404);
  EXPECT_THAT(Ask("/data/events?namespace=default/secrets%3F", {keyed}).body, Not(HasSubstr("login")));
  EXPECT_THAT(Ask("/data/placement?resource=secrets&namespace=default&name=login", {keyed}).body,
              AllOf(HasSubstr("region=eu"), Not(HasSubstr(kPassword)), Not(HasSubstr(kEncodedPassword))));

  Page().Open(origin);
  Await("#failure", ElementsAre(HasSubstr("Open the whole address")));
  Page().Open(address);
  Await("#table", ElementsAre(HasSubstr("No cluster has joined")));
  fed.StopHub();
  Await("#failure", ElementsAre(HasSubstr("The hub does not answer")));
  fed.StartHub();
  Await("#failure:not([hidden])", IsEmpty());
}

}  // namespace
}  // namespace kubefed::e2e
