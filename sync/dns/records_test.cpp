#include "sync/dns/records.h"

#include <random>

#include <boost/algorithm/string/join.hpp>
#include <gmock/gmock.h>

namespace kubefed::dns {
namespace {

using enum MemberAvailability;
using testing::ElementsAre;
using testing::IsEmpty;

const std::string kHost = "shop.example.com";

Claim Ingress(const std::string& ns, std::vector<MemberAddresses> member_addresses,
              const std::string& created = "2027-01-01") {
  return {.key = {"ingresses", ns, "web"},
          .created = created,
          .host = kHost,
          .member_addresses = std::move(member_addresses)};
}
Claim Service(std::vector<MemberAddresses> member_addresses) {
  return {.key = {"services", "shop", "cart"}, .member_addresses = std::move(member_addresses)};
}
std::string Cart(const std::string& place) { return "cart.shop.prod.svc" + place + ".example.com"; }

MemberAddresses Oslo(MemberAvailability health) { return {"oslo", health, {"192.0.2.1"}}; }
MemberAddresses Paris(MemberAvailability health) { return {"paris", health, {"192.0.2.2"}}; }
MemberAddresses Tokyo(MemberAvailability health) { return {"tokyo", health, {"2001:db8::3"}}; }

class Planning : public testing::Test {
 protected:
  // Publishes the plan, and returns it as "target target" by name.
  api::StringMap Publish(const std::vector<Claim>& claims) {
    plan = ComputeRecords(zone, sites, claims, published);
    published.ours = plan.records;
    api::StringMap answers;
    for (const auto& [name, record] : plan.records) answers[name] = boost::join(record.Targets(), " ");
    return answers;
  }
  std::string Answer(std::vector<MemberAddresses> member_addresses) {
    return Publish({Ingress("shop", std::move(member_addresses))})[kHost];
  }

  Zone zone{.name = "example.com", .federation = "prod", .ttl_seconds = 30};
  Sites sites{{"oslo", {"EU", {"eu-a", "eu-b"}}},
              {"paris", {"eu", {"eu-b", "not_a_label"}}},
              {"tokyo", {"jp"}},
              {"bare", {}}};
  Published published;
  Plan plan;
};

TEST_F(Planning, AHostFollowsItsMembers) {
  EXPECT_EQ(Answer({Oslo(kDown), Tokyo(kDown)}), "") << "nobody has served it yet";
  EXPECT_EQ(Answer({Oslo(kServing), Tokyo(kServing)}), "192.0.2.1 2001:db8::3");
  EXPECT_EQ(Answer({Oslo(kServing), Tokyo(kDown)}), "192.0.2.1");
  zone.ttl_seconds = 5;
  EXPECT_EQ(Answer({Oslo(kDown), Tokyo(kDown)}), "192.0.2.1") << "all look dead";
  EXPECT_EQ(plan.records.at(kHost).ttl_seconds, 5);
  EXPECT_EQ(Answer({Oslo(kDown), Tokyo(kServing)}), "2001:db8::3");
  EXPECT_EQ(Answer({}), "") << "it is placed nowhere";
}

TEST_F(Planning, AMemberThatIsUnheardIsNeitherAddedNorWithdrawn) {
  Answer({Oslo(kServing), Paris(kServing)});
  EXPECT_EQ(Answer({{"oslo", kUnknown}, Paris(kServing), Tokyo(kUnknown)}), "192.0.2.1 192.0.2.2");
  EXPECT_EQ(Answer({{"oslo", kUnknown}, Paris(kDown)}), "192.0.2.1");
}

TEST_F(Planning, ADrainingMemberStaysOnlyWhereItIsTheLast) {
  Answer({Oslo(kServing), Paris(kServing)});
  sites["oslo"].draining = true;
  EXPECT_EQ(Answer({Oslo(kServing), Paris(kServing)}), "192.0.2.2");
  EXPECT_THAT(plan.lingering, IsEmpty());
  sites["paris"].draining = true;
  EXPECT_EQ(Answer({Oslo(kServing), Paris(kServing)}), "192.0.2.2");
  EXPECT_THAT(plan.lingering, ElementsAre(testing::Pair("paris", ElementsAre(kHost))));
}

TEST_F(Planning, AServiceFallsBackFromZoneToRegionToGlobal) {
  const MemberAddresses bare{"bare", kServing, {"192.0.2.4"}};
  EXPECT_EQ(Publish({Service({Oslo(kServing), Paris(kServing), bare})}),
            (api::StringMap{{Cart(""), "192.0.2.1 192.0.2.2 192.0.2.4"},
                            {Cart(".eu"), "192.0.2.1 192.0.2.2"},
                            {Cart(".eu-a.eu"), "192.0.2.1"},
                            {Cart(".eu-b.eu"), "192.0.2.1 192.0.2.2"},
                            {Cart(".jp"), Cart("")}}));
  EXPECT_EQ(Publish({Service({Oslo(kDown), Paris(kServing), bare})}).at(Cart(".eu-a.eu")), Cart(".eu"));
  EXPECT_EQ(Publish({Service({Oslo(kDown), Paris(kDown), bare})}).at(Cart(".eu")), Cart(""));
  EXPECT_THAT(Publish({}), IsEmpty());
  EXPECT_THAT(Publish({Service({Oslo(kDown)})}), IsEmpty()) << "no alias may lead nowhere";
}

TEST_F(Planning, TheOlderClaimKeepsAHost) {
  const Claim young = Ingress("a", {Oslo(kServing)}, "2027-01-02");
  const Claim old = Ingress("b", {Paris(kServing)}, "2027-01-01");
  EXPECT_EQ(Publish({young, old})[kHost], "192.0.2.2");
  ASSERT_EQ(plan.refusals.size(), 1);
  EXPECT_EQ(plan.refusals[0].key, young.key);
  EXPECT_EQ(Publish({young})[kHost], "192.0.2.1");
  EXPECT_EQ(Publish({young, old})[kHost], "192.0.2.1") << "an old Ingress cannot be edited into a takeover";
  EXPECT_EQ(Publish({young, Ingress("a", {Tokyo(kServing)})})[kHost], "192.0.2.1 2001:db8::3")
      << "a namespace may share it";
  EXPECT_THAT(Publish({Ingress("c", {Paris(kDown)})}), IsEmpty()) << "the last records are not passed on";
}

TEST_F(Planning, RefusesNamesThatAreNotForTheTaking) {
  Claim squatter = Ingress("other", {Paris(kServing)});
  squatter.host = Cart(".eu");
  Claim too_long = Service({Oslo(kServing)});
  too_long.key.name = std::string(64, 'x');
  published.foreign = {kHost};
  EXPECT_THAT(Publish({squatter, too_long, Ingress("shop", {Oslo(kServing)})}), IsEmpty());
  EXPECT_EQ(plan.refusals.size(), 3);
}

TEST_F(Planning, RefusesNamesBelowAClosedOne) {
  Claim below = Ingress("shop", {Oslo(kServing)});
  below.host = "*.a." + kHost;
  published.closed = {kHost};
  EXPECT_THAT(Publish({below, Ingress("shop", {Oslo(kServing)})}), ElementsAre(testing::Key(kHost)));
  ASSERT_EQ(plan.refusals.size(), 1);
  EXPECT_EQ(plan.refusals[0].name, below.host);
}

TEST_F(Planning, AnUnknownNameStaysUntilItIsClaimed) {
  Answer({Oslo(kServing)});
  published.unknown = {kHost};
  EXPECT_EQ(Publish({})[kHost], "192.0.2.1");
  EXPECT_THAT(plan.strays, ElementsAre(kHost));
  EXPECT_EQ(Publish({Ingress("other", {Paris(kServing)})})[kHost], "192.0.2.1");
  EXPECT_EQ(plan.refusals.size(), 1);
  EXPECT_EQ(Answer({Paris(kServing)}), "192.0.2.2");
  EXPECT_THAT(plan.strays, IsEmpty());
}

TEST_F(Planning, SettlesAtOnceAndNeverLeavesAServiceWithoutAnAddress) {
  std::mt19937 random(1);
  const auto any = [&] { return static_cast<MemberAvailability>(random() % 3); };
  Publish({Service({Oslo(kServing)})});
  for (int round = 0; round < 500; ++round) {
    sites["oslo"].draining = random() % 4 == 0;
    const Claim claim = Service({Oslo(any()), Paris(any()), Tokyo(any())});
    Publish({claim});
    const Records first = plan.records;
    Publish({claim});
    ASSERT_TRUE(Changes(first, plan.records).empty()) << round;
    ASSERT_EQ(first.size(), 5) << round;
    for (const auto& [name, record] : first) {
      ASSERT_TRUE(record.alias.empty() ? !record.addresses.empty() : first.contains(record.alias))
          << round << name;
    }
  }
}

}  // namespace
}  // namespace kubefed::dns
