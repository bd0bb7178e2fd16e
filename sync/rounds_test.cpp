#include "sync/rounds.h"

#include <gmock/gmock.h>

#include "federation/base/manual_scheduler.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

base::Task<base::Duration> Hang(base::Scheduler& scheduler, size_t& started) {
  ++started;
  co_await scheduler.Sleep(1h);
  co_return 1h;
}

TEST(Rounds, StartsAFewChoresAtATimeThoughNoneEnds) {
  base::ManualScheduler scheduler;
  store::MemoryStore store(scheduler);
  registry::Registry registry(store, scheduler);
  std::vector<Member> members(100);
  for (size_t i = 0; i < members.size(); ++i) {
    members[i].cluster.uid = std::to_string(i);
    members[i].ready = true;
  }
  size_t started = 0;
  const Rounds rounds(
      registry, scheduler, [&] { return members; }, "hang",
      [&](const Member&) { return Hang(scheduler, started); });

  scheduler.Advance(300ms);
  EXPECT_EQ(started, 8);
  scheduler.Advance(5s);
  EXPECT_EQ(started, members.size());
}

}  // namespace
}  // namespace kubefed::sync
