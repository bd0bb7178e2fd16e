#include "sync/connection/token_renewal.h"

#include <gmock/gmock.h>

#include "federation/api/join_names.h"
#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "federation/base/log.h"
#include "federation/base/manual_clock.h"
#include "federation/client/credentials.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// Hours pass here in a moment, against a member that caps tokens at an hour and can be away.
class TokenRenewalTest : public testing::Test {
 protected:
  struct Issuer final : client::Transport {
    Issuer(TokenRenewalTest& owner, std::string presented) : test(owner), token(std::move(presented)) {}

    base::Task<client::Response> Send(client::Request /*request*/) override {
      co_await test.clock.Sleep(1s);
      client::Response response;
      if (test.away || test.clock.Today() >= client::ClaimsOf(token)->expires) co_return response;
      ++test.issued;
      response.code = 201;
      response.body = R"({"status": {"token": ")" + test.NewToken() + "\"}}";
      co_return response;
    }

    TokenRenewalTest& test;
    std::string token;
  };

  TokenRenewalTest() {
    base::SetLogLevel(base::LogLevel::kError);
    clock.Run(registry.Open());
    renewal.emplace(
        registry, clock,
        [this](const client::Endpoint& endpoint) { return std::make_unique<Issuer>(*this, endpoint.token); },
        [this] {
          std::vector<Member> members;
          if (registry.Find(key)) members.push_back({cluster, Stored(), true});
          return members;
        });
  }

  std::string NewToken() {
    api::Json claims = api::ParseYaml("kubernetes.io: {namespace: ns, serviceaccount: {name: hub}}");
    api::Ensure(claims, {"iat"}) = clock.Today().time_since_epoch().count();
    api::Ensure(claims, {"exp"}) = (clock.Today() + lifetime).time_since_epoch().count();
    return "a." + base::EncodeBase64Url(api::Serialize(claims)) + ".b";
  }

  void Store(const std::string& token, bool ours) {
    clock.Run(registry.Edit(key, [&](api::Json& secret) {
      if (secret.is_null())
        secret = api::ParseYaml(
            "{apiVersion: v1, kind: Secret, metadata: {name: oslo, namespace: federation-system}}");
      api::Ensure(secret, {"metadata", "annotations", api::kRenewToken}) = ours ? "true" : "false";
      api::Ensure(secret, {"data"}) = client::CredentialsData({.token = token});
    }));
  }
  client::Endpoint Stored() { return client::EndpointOf(cluster, registry.Find(key)->Parse()); }
  std::chrono::seconds LifeLeft() { return client::ClaimsOf(Stored().token)->expires - clock.Today(); }

  const api::Key key{"secrets", "federation-system", "oslo"};
  const api::Cluster cluster{.name = "oslo", .uid = "1", .server = "oslo", .secret_name = "oslo"};
  std::chrono::seconds lifetime = 1h;
  bool away = false;
  int issued = 0;
  base::ManualClock clock;
  store::MemoryStore store{clock};
  registry::Registry registry{store, clock};
  std::optional<TokenRenewal> renewal;
};

TEST_F(TokenRenewalTest, KeepsACappedTokenAliveThroughAnOutage) {
  Store(NewToken(), true);
  for (int minutes = 0; minutes < 600; ++minutes) {
    clock.Advance(1min);
    ASSERT_GT(LifeLeft(), 35min);
  }
  EXPECT_LE(issued, 30);
  away = true;
  clock.Advance(30min);
  away = false;
  clock.Advance(2min);
  EXPECT_GT(LifeLeft(), 55min);
}

TEST_F(TokenRenewalTest, AsksAtMostOnceAMinuteHoweverBriefTheTokens) {
  lifetime = 10min;
  Store(NewToken(), true);
  clock.Advance(30min);
  EXPECT_THAT(issued, testing::AllOf(testing::Gt(10), testing::Le(31)));
}

TEST_F(TokenRenewalTest, LeavesAGivenTokenAloneEvenOneThatArrivesDuringARenewal) {
  lifetime = 10min;
  Store(NewToken(), true);
  clock.Advance(1150ms);
  const std::string given = NewToken();
  Store(given, false);
  clock.Advance(1h);
  EXPECT_EQ(issued, 1);
  EXPECT_EQ(Stored().token, given);
}

TEST(RenewalTime, OfALongLivedTokenIsAfterAMonth) {
  const base::WallTime issued(1'800'000'000s);
  EXPECT_EQ(RenewalTime({.issued = issued, .expires = issued + std::chrono::days(365)}),
            issued + std::chrono::days(30));
}

}  // namespace
}  // namespace kubefed::sync
