#include "sync/dns/resolver.h"

#include <gtest/gtest.h>

#include "federation/base/manual_clock.h"

namespace kubefed::dns {
namespace {

using namespace std::chrono_literals;

class Resolving : public testing::Test {
 protected:
  base::Task<Addresses> LookUp(std::string /*host*/) {
    ++look_ups;
    co_await clock.Sleep(1ms);
    co_return answer;
  }

  base::ManualClock clock;
  base::Signal changed{clock};
  Addresses answer;
  int look_ups = 0;
  Resolver resolver{clock, std::bind_front(&Resolving::LookUp, this), 30s, changed};
};

TEST_F(Resolving, FollowsTheAnswerAndKeepsItThroughFailures) {
  EXPECT_EQ(resolver.Find("lb.example"), std::nullopt);
  clock.Run(changed.Wait());
  EXPECT_EQ(resolver.Find("lb.example"), Addresses());
  for (const char* address : {"192.0.2.1", "192.0.2.2"}) {
    answer = {address};
    clock.Advance(31s);
    EXPECT_EQ(resolver.Find("lb.example"), answer);
  }
  answer.clear();
  clock.Advance(5min);
  EXPECT_EQ(resolver.Find("lb.example"), Addresses{"192.0.2.2"});
}

TEST_F(Resolving, StopsWhenANameIsNoLongerUsed) {
  std::ignore = resolver.Find("lb.example");
  resolver.ForgetUnused();
  resolver.ForgetUnused();
  clock.Advance(5min);
  EXPECT_EQ(look_ups, 1);
}

}  // namespace
}  // namespace kubefed::dns
