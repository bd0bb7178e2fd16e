#pragma once

#include "federation/base/clock.h"

namespace kubefed::sync {

// Lets a long computation share the hub's one thread. Anything may have changed after a Yield.
class Pacer {
 public:
  explicit Pacer(base::Clock& clock) : clock_(clock), resumed_(clock.Now()) {}

  // Whether the computation has had its slice.
  [[nodiscard]] bool IsDue() const { return clock_.Now() - resumed_ >= kSlice; }

  // Suspends only when due.
  base::Task<> Yield() {
    if (!IsDue()) co_return;
    worked_ = Worked();
    co_await clock_.Sleep({});
    resumed_ = clock_.Now();
  }

  [[nodiscard]] base::Duration Worked() const {
    return worked_ + std::chrono::ceil<base::Duration>(clock_.Now() - resumed_);
  }

 private:
  // A write takes several turns of the loop, and may wait this long for each.
  static constexpr base::Duration kSlice = std::chrono::microseconds(500);

  base::Clock& clock_;
  base::Instant resumed_;
  base::Duration worked_{};
};

}  // namespace kubefed::sync
