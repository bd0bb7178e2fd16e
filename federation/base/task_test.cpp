#include "federation/base/task.h"

#include <gtest/gtest.h>

#include "federation/base/event_loop.h"
#include "federation/base/manual_clock.h"

namespace kubefed::base {
namespace {

using namespace std::chrono_literals;

Task<int> After(Clock& clock, Duration delay, int value) {
  co_await clock.Sleep(delay);
  if (value < 0) throw std::runtime_error("negative");
  co_return value;
}

Task<> Add(Clock& clock, Duration delay, int value, int& sum) { sum += co_await After(clock, delay, value); }

Task<> CountWakes(Signal& signal, int& wakes) {
  for (;;) {
    co_await signal.WaitFor(1min);
    ++wakes;
  }
}

TEST(Task, GivesItsResultOrItsException) {
  EventLoop loop;
  EXPECT_EQ(loop.Run(After(loop, 1ms, 7)), 7);
  EXPECT_THROW(loop.Run(After(loop, 0ms, -1)), std::runtime_error);
}

TEST(TaskGroup, ForgetsFinishedTasksAndCancelsTheRest) {
  ManualClock clock;
  int sum = 0;
  TaskGroup group;
  for (const int value : {1, 2, 4}) group.Spawn(Add(clock, value * 1s, value, sum));
  clock.Advance(3s);
  EXPECT_EQ(group.Running(), 1);
  group.Cancel();
  clock.Advance(3s);
  EXPECT_EQ(sum, 3);
}

TEST(Signal, MergesNotificationsAndWakesLater) {
  ManualClock clock;
  Signal signal(clock);
  int wakes = 0;
  const Task<> waiter = CountWakes(signal, wakes);
  signal.Notify();
  signal.Notify();
  EXPECT_EQ(wakes, 0);
  clock.Advance(1s);
  EXPECT_EQ(wakes, 1);
  clock.Advance(1min);
  EXPECT_EQ(wakes, 2);
}

}  // namespace
}  // namespace kubefed::base
