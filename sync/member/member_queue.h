#pragma once

#include <map>

#include "sync/desired/desired_state.h"
#include "sync/member/concurrency_limit.h"
#include "sync/member/work_queue.h"

namespace kubefed::sync {

// The copies that need work in one member. Each kind has its own queue and its own limit on requests in
// flight, so a webhook that hangs for one kind delays no other. Copies that keep failing share one budget of
// retries.
class MemberQueue {
 public:
  // As in WorkQueue.
  void Push(const DesiredObject& desired, bool first = false);
  void Delay(const DesiredObject& desired, base::Instant until);
  void Remove(const DesiredObject& desired);
  bool Finish(const DesiredObject& desired);
  std::vector<uint64_t> Clear();
  // As Delay, but once it is due it also waits for the budget.
  void DelayWithinBudget(const DesiredObject& desired, base::Instant until);

  // The next id that there is room for, taking the kinds in turn. `busy_members` share the fleet's requests.
  [[nodiscard]] std::optional<uint64_t> Take(base::Instant now, size_t busy_members);
  // When Take may next give something, unless a push or a finish comes first.
  [[nodiscard]] std::optional<base::Instant> NextDue(base::Instant now, size_t busy_members) const;

  // How the requests for a copy went.
  void Answered(const DesiredObject& desired, base::Duration latency);
  void Failed(const DesiredObject& desired, base::Instant now);
  // The member has asked to be left alone.
  void HoldAllUntil(base::Instant until) { held_until_ = std::max(held_until_, until); }
  // A retry that works pays for itself and one more, so that a mended fault clears quickly.
  void RetrySucceeded() { budget_used_until_ -= 2 * kRetryInterval; }
  // For a retry that took as many requests as this many usual ones.
  void ChargeRetries(int count) { budget_used_until_ += count * kRetryInterval; }

  [[nodiscard]] bool IsTaken(const DesiredObject& desired) const;
  [[nodiscard]] bool IsDelayed(const DesiredObject& desired) const;
  [[nodiscard]] size_t Ready() const;
  [[nodiscard]] size_t Delayed() const;
  [[nodiscard]] size_t Taken() const { return taken_; }

 private:
  static constexpr base::Duration kRetryInterval = std::chrono::milliseconds(500);
  static constexpr int kRetriesAtOnce = 20;

  struct Kind {
    WorkQueue work;
    WorkQueue retries;
    ConcurrencyLimit limit;
    int failures_in_a_row = 0;
    base::Instant held_until;
  };

  [[nodiscard]] bool HasRoom(const Kind& kind, size_t busy_members) const;

  // By resource.
  std::map<std::string, Kind> kinds_;
  std::string last_served_;
  size_t taken_ = 0;
  base::Instant held_until_;
  // Each retry moves this on, and none is made while it lies in the future.
  base::Instant budget_used_until_;
};

}  // namespace kubefed::sync
