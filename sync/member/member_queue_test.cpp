#include "sync/member/member_queue.h"

#include <gmock/gmock.h>

#include "sync/member/concurrency_limit.h"
#include "sync/member/member_health.h"
#include "sync/member/work_queue.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr base::Instant kStart;

TEST(WorkQueue, MergesABurstAndRunsAChangedIdOnceMore) {
  WorkQueue queue;
  for (int i = 0; i < 3; ++i) queue.Push(7);
  EXPECT_EQ(queue.Take(kStart), 7);
  queue.Push(7);
  EXPECT_EQ(queue.Take(kStart), std::nullopt) << "one worker at a time";
  EXPECT_TRUE(queue.Finish(7));
}

TEST(WorkQueue, LetsAFreshEditPassABacklogThatStillDrains) {
  WorkQueue queue;
  for (uint64_t id = 1; id <= 50'000; ++id) queue.Push(id);
  queue.Push(25'000);
  EXPECT_THAT((std::vector{queue.Take(kStart), queue.Take(kStart)}),
              testing::UnorderedElementsAre(1, 25'000));
}

TEST(WorkQueue, HoldsADelayedIdUntilItIsDueOrPushed) {
  WorkQueue queue;
  queue.Delay(1, kStart + 5s);
  queue.Delay(2, kStart + 9s);
  EXPECT_EQ(queue.Take(kStart + 4s), std::nullopt);
  EXPECT_EQ(queue.Take(kStart + 5s), 1);
  queue.Push(2);
  EXPECT_EQ(queue.Take(kStart + 5s), 2);
  EXPECT_EQ(queue.NextDue(), std::nullopt);
}

TEST(ConcurrencyLimit, BusySyncersShareABudgetAndNoneIsStopped) {
  ConcurrencyLimit limit;
  for (int i = 0; i < 100; ++i) limit.Answered(80ms);
  EXPECT_EQ(limit.Size(0), 64);
  EXPECT_EQ(limit.Size(16), 64);
  EXPECT_EQ(limit.Size(100), 10);
  EXPECT_EQ(limit.Size(5000), 1);
}

TEST(ConcurrencyLimit, WidensForDistanceAndNarrowsForLoad) {
  ConcurrencyLimit limit;
  for (int i = 0; i < 100; ++i) limit.Answered(80ms + i % 20 * 1ms);
  EXPECT_EQ(limit.Size(), 64);
  for (int i = 0; i < 100; ++i) limit.Answered(250ms);
  EXPECT_EQ(limit.Size(), 64);
  for (int i = 0; i < 100; ++i) limit.Answered(2s);
  EXPECT_EQ(limit.Size(), 8);
  for (int i = 0; i < 10; ++i) limit.Overloaded();
  EXPECT_EQ(limit.Size(), 1);
}

std::string Summary(const std::vector<api::ClusterCondition>& conditions) {
  std::string text;
  for (const auto& condition : conditions)
    text += condition.type + "=" + condition.status + "@" + condition.last_transition_time.substr(0, 4) + " ";
  return text;
}

TEST(UpdateConditions, FollowsHealthWhateverTheOldOnes) {
  const auto old = [](const char* type, const char* status) {
    return api::ClusterCondition{.type = type, .status = status, .last_transition_time = "2001"};
  };
  const base::WallTime now = base::ParseTime("2027-01-01T00:00:00Z").value();
  const MemberHealth ready{.readiness = Readiness::kClusterReady};
  const MemberHealth away{.readiness = Readiness::kClusterNotReachable};

  EXPECT_EQ(Summary(UpdateConditions({}, away, now)), "Ready=False@2027 Offline=True@2027 ");
  EXPECT_EQ(Summary(UpdateConditions({old("Offline", "True"), old("Ready", "False")}, ready, now)),
            "Ready=True@2027 ");
  EXPECT_EQ(Summary(UpdateConditions({old("Offline", "True"), old("Ready", "False")}, away, now)),
            "Ready=False@2001 Offline=True@2001 ");
  EXPECT_EQ(Summary(UpdateConditions(
                {old("Audited", "True"), old("Ready", "True"), old("Ready", "False"), old("Paused", "True")},
                ready, now)),
            "Ready=True@2001 Audited=True@2001 ");
  const auto settled = UpdateConditions({}, ready, now);
  EXPECT_EQ(UpdateConditions(settled, ready, now + 1h), settled) << "a steady member costs no write";
}

TEST(MemberQueue, AKindWhoseRequestsHangLeavesRoomForOthers) {
  MemberQueue queue;
  const base::Instant now = base::Instant() + std::chrono::hours(1);
  for (uint64_t id = 1; id <= 200; ++id) {
    const DesiredObject desired{.id = id, .key = {.resource = "configmaps"}};
    queue.Push(desired);
    queue.Answered(desired, std::chrono::milliseconds(1));
  }
  while (queue.Take(now, 1)) continue;
  EXPECT_EQ(queue.Taken(), 64);
  queue.Push({.id = 1000, .key = {.resource = "secrets"}});
  EXPECT_EQ(queue.Take(now, 1), 1000);
}

TEST(MemberQueue, RetriesKeepToTheBudgetHoweverManyFailButThoseThatSucceedAreFree) {
  for (const bool succeed : {false, true}) {
    MemberQueue queue;
    const base::Instant start = base::Instant() + std::chrono::hours(1);
    const auto desired = [](uint64_t id) { return DesiredObject{.id = id, .key = {.resource = "secrets"}}; };
    for (uint64_t id = 1; id <= 5000; ++id) queue.DelayWithinBudget(desired(id), start);
    int retries = 0;
    for (std::optional now = start; now && *now < start + std::chrono::minutes(1);
         now = queue.NextDue(*now, 1)) {
      while (const std::optional<uint64_t> id = queue.Take(*now, 1)) {
        ++retries;
        queue.Finish(desired(*id));
        if (succeed) queue.RetrySucceeded();
      }
    }
    EXPECT_EQ(retries, succeed ? 5000 : 140);
  }
}

}  // namespace
}  // namespace kubefed::sync
