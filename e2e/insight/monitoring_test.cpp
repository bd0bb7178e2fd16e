#include <boost/algorithm/string/split.hpp>

#include "e2e/insight/fixture.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Monitoring : public InsightTest {
 protected:
  void AwaitSample(const std::string& sample) {
    Eventually(sample,
               [&] { return fed.Hub().Send({.target = "/metrics"}).body.contains('\n' + sample + '\n'); });
  }
};

TEST_F(Monitoring, MetricsFollowTheFleet) {
  Member& member = *SharedMembers(1)[0];
  FaultProxy proxy(member.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  member.Api().CreateAll(ConfigMap("taken"));
  fed.Apply(ConfigMap("taken") + ConfigMap("first"));
  AwaitSample(R"(kubefed_copies{cluster="oslo",state="Conflict"} 1)");
  AwaitSample(R"(kubefed_copies{cluster="oslo",state="Synced"} 1)");
  AwaitSample(R"(kubefed_requests_total{verb="create",resource="configmaps",code="201"} 2)");
  AwaitSample("kubefed_delivery_duration_seconds_count 1");
  AwaitSample(R"(kubefed_member_ready{cluster="oslo"} 1)");

  // The syncer holds nothing of an object whose source lacks it.
  fed.Apply(ConfigMap("sourced", "", "annotations: {federation.kubernetes.io/source: oslo}"));
  AwaitSample(R"(kubefed_copies{cluster="oslo",state="Failed"} 1)");
  fed.Kubectl({"delete", "configmap", "sourced"});

  fed.Kubefed({"pause", "oslo"});
  fed.Apply(ConfigMap("second") + ConfigMap("third"));
  AwaitSample(R"(kubefed_member_paused{cluster="oslo"} 1)");
  AwaitSample(R"(kubefed_copies{cluster="oslo",state="Paused"} 4)");
  EXPECT_THAT(fed.Hub().Send({.target = "/metrics"}).body,
              ContainsRegex("kubefed_queue_depth.cluster=\"oslo\". [23]\n"));
  proxy.Refuse();
  AwaitSample(R"(kubefed_member_ready{cluster="oslo"} 0)");
}

TEST_F(Monitoring, TheExamplesScrapeAndNameOnlyRealMetrics) {
  JoinMembers({""});
  fed.Apply(ConfigMap("private-name"));
  AwaitDelivery();
  EXPECT_THAT(fed.Try({"kubectl", "--kubeconfig", KubeconfigFor({"ada", "--role", "admin"}), "get", "--raw",
                       "/metrics"})
                  .err,
              HasSubstr("cannot get path"));
  fed.Kubectl({"apply", "-f", SourcePath("docs/examples/monitoring/access.yaml")});
  std::string token =
      fed.Kubectl({"create", "token", "prometheus", "-n", "kube-system", "--duration", "2160h"});
  std::erase(token, '\n');
  ApiClient scraper(
      {.server = fed.Hub().Target().server, .authority = fed.Hub().Target().authority, .token = token});
  const std::string page = scraper.Send({.target = "/metrics"}).body;
  EXPECT_THAT(page, AllOf(ContainsRegex("expiry_timestamp_seconds.cluster=\"oslo\". [0-9]{10}\n"),
                          Not(HasSubstr("private-name"))));

  const std::string rules = base::ReadFile(SourcePath("docs/examples/monitoring/alerts.yaml"));
  for (size_t at = rules.find("kubefed_"); at != std::string::npos; at = rules.find("kubefed_", at + 1)) {
    const std::string name =
        rules.substr(at, rules.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at);
    EXPECT_THAT(page, ContainsRegex('\n' + name + "[ {]"));
  }
}

TEST_F(Monitoring, EachLineOfAJsonLogParses) {
  Member& member = *JoinMembers({""})[0];
  fed.StopHub();
  Process hub = fed.Spawn({"kubefed", "serve", "--data-dir", fed.DataDir(), "--log-format", "json"});
  Eventually("the hub is ready", [&] { return fed.Hub().Send({.target = "/readyz"}).Ok(); });
  const std::string role =
      R"({apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "a\"b\\c\u009bd"}})";
  member.Api().CreateAll(role);
  fed.Hub().CreateAll(role);
  Eventually("the conflict is logged", [&] { return hub.Err().contains("warning"); });

  std::vector<std::string> lines;
  boost::split(lines, hub.Err(), [](char c) { return c == '\n'; });
  lines.pop_back();
  std::string warnings;
  for (const std::string& line : lines) {
    const api::Json entry = api::ParseJson(line);
    EXPECT_TRUE(base::ParseTime(api::StringAt(entry, {"time"}))) << line;
    if (api::StringAt(entry, {"level"}) == "warning") warnings += api::StringAt(entry, {"message"});
  }
  EXPECT_THAT(warnings, HasSubstr(R"(a"b\c\u009bd)"));
}

}  // namespace
}  // namespace kubefed::e2e
