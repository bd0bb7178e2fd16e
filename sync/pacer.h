#pragma once

#include "federation/base/scheduler.h"

namespace kubefed::sync {

// Lets a long computation share the hub's one thread. Anything may have changed after a Breathe.
class Pacer {
 public:
  explicit Pacer(base::Scheduler& scheduler) : scheduler_(scheduler), resumed_(scheduler.Now()) {}

  // Whether the computation has had its slice.
  [[nodiscard]] bool IsDue() const { return scheduler_.Now() - resumed_ >= kSlice; }

  // Suspends only when due.
  base::Task<> Breathe() {
    if (!IsDue()) co_return;
    worked_ = Worked();
    co_await scheduler_.Sleep({});
    resumed_ = scheduler_.Now();
  }

  [[nodiscard]] base::Duration Worked() const {
    return worked_ + std::chrono::ceil<base::Duration>(scheduler_.Now() - resumed_);
  }

 private:
  // A write takes several turns of the loop, and may wait this long for each.
  static constexpr base::Duration kSlice = std::chrono::microseconds(500);

  base::Scheduler& scheduler_;
  base::Instant resumed_;
  base::Duration worked_{};
};

}  // namespace kubefed::sync
