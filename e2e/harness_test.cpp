// The scenarios prove little unless the harness injects the faults and sees the requests that it says.
#include "e2e/harness/fixture.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using Action = Fault::Action;
using testing::ElementsAre;

const std::string kMaps = "/api/v1/namespaces/default/configmaps";

client::Request CreateMap(const std::string& name) {
  return {
      .method = "POST", .target = kMaps, .body = R"({"metadata":{"name":")" + name + R"("}})", .timeout = 5s};
}

class Harness : public testing::Test {
 protected:
  void Inject(const Fault& fault) {
    proxy.SetRule([fault](const ProxiedRequest&) { return fault; });
  }
  int Probe(base::Duration timeout) { return through.Send({.target = kMaps, .timeout = timeout}).code; }

  Member& member = *SharedMembers(1)[0];
  FaultProxy proxy{member.Endpoint(), "/behind/a/gateway"};
  ApiClient through{proxy.Endpoint()};
};

TEST_F(Harness, ProxyDecidesWhetherAWriteHappensAndIsHeardOf) {
  struct Case {
    std::string name;
    Action action;
    int code;
    bool written;
  };
  std::vector<int> answered;
  proxy.AfterWrite([&](const ProxiedRequest&, int code) { answered.push_back(code); });
  for (const Case& c : {Case{"forward", Action::kForward, 201, true},
                        {"answer", Action::kAnswer, 429, false},
                        {"drop", Action::kDropReply, 0, true},
                        {"cut", Action::kCutReply, 0, true},
                        {"hold", Action::kHold, 0, false}}) {
    Inject({.action = c.action, .code = 429, .retry_after_seconds = 7});
    const client::Response response = through.Send(CreateMap(c.name));
    EXPECT_EQ(response.code, c.code) << c.name;
    EXPECT_EQ(response.retry_after, c.code == 429 ? 7s : 0s) << c.name;
    EXPECT_EQ(member.Api().Has(kMaps + "/" + c.name), c.written) << c.name;
  }
  proxy.AfterWrite(nullptr);
  EXPECT_THAT(answered, ElementsAre(201, 201, 201));
  EXPECT_THAT(proxy.DeliverHeld(), ElementsAre(201));
  EXPECT_TRUE(member.Api().Has(kMaps + "/hold"));
}

TEST_F(Harness, ProxyBreaksAndHeals) {
  const std::vector<std::function<void()>> faults{[&] { proxy.Refuse(); }, [&] { proxy.Hang(); },
                                                  [&] { proxy.SilenceConnections(); },
                                                  [&] { Inject({.delay = 1min}); }};
  for (const auto& inject : faults) {
    EXPECT_EQ(Probe(10s), 200);
    inject();
    EXPECT_EQ(Probe(300ms), 0);
    proxy.Heal();
  }
  EXPECT_EQ(Probe(10s), 200);
}

TEST_F(Harness, ProxyStreamsAWatchAndEndsItCleanly) {
  const std::string version(api::StringAt(member.Api().Get(kMaps), {"metadata", "resourceVersion"}));
  member.Api().Send(CreateMap("watched"));
  std::string events;
  const auto close_at_first_event = [&](std::string_view data) {
    events += data;
    if (events.ends_with('\n')) proxy.CloseWatches();
  };
  EXPECT_EQ(
      through
          .Send({.target = kMaps + "?watch=true&resourceVersion=" + version, .on_data = close_at_first_event})
          .code,
      200);
  EXPECT_THAT(events, testing::HasSubstr("watched"));
}

TEST_F(Harness, MemberRecordsAHubsRequestsAndIsEmptyAfterReset) {
  const std::string account = member.Api().CreateAll(R"(
{apiVersion: v1, kind: Namespace, metadata: {name: federation-system, finalizers: [example.com/stuck]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: hub, namespace: federation-system}})");
  client::Endpoint endpoint = member.Endpoint();
  endpoint.token =
      api::StringAt(member.Api().Create(account + "/token", api::JsonObject()), {"status", "token"});
  ApiClient(endpoint).Send(CreateMap("forbidden"));
  Eventually("the write is logged", [&] { return !member.HubWrites().empty(); });
  const AuditedRequest write = member.HubWrites().front();
  EXPECT_EQ(std::tuple(write.verb, write.resource, write.code), std::tuple("create", "configmaps", 403));

  member.Reset();
  EXPECT_TRUE(member.HubRequests().empty());
  EXPECT_FALSE(member.Api().Has("/api/v1/namespaces/federation-system"));
  EXPECT_TRUE(member.Api().Has("/api/v1/namespaces/default"));
}

}  // namespace
}  // namespace kubefed::e2e
