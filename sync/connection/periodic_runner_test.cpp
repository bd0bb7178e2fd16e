#include "sync/connection/periodic_runner.h"

#include <gmock/gmock.h>

#include "federation/base/manual_clock.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

base::Task<base::Duration> Hang(base::Clock& clock, size_t& started) {
  ++started;
  co_await clock.Sleep(1h);
  co_return 1h;
}

TEST(PeriodicRunner, StartsAFewCallsAtATimeThoughNoneEnds) {
  base::ManualClock clock;
  store::MemoryStore store(clock);
  registry::Registry registry(store, clock);
  std::vector<Member> members(100);
  for (size_t i = 0; i < members.size(); ++i) {
    members[i].cluster.uid = std::to_string(i);
    members[i].ready = true;
  }
  size_t started = 0;
  const PeriodicRunner runner(
      registry, clock, [&] { return members; }, "hang", [&](const Member&) { return Hang(clock, started); });

  clock.Advance(300ms);
  EXPECT_EQ(started, 8);
  clock.Advance(5s);
  EXPECT_EQ(started, members.size());
}

}  // namespace
}  // namespace kubefed::sync
