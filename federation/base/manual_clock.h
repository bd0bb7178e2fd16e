#pragma once

#include <map>
#include <random>
#include <stdexcept>

#include "federation/base/clock.h"

namespace kubefed::base {

// For tests and the simulation: time moves only when asked, and one seed gives one history.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(uint64_t seed = 1) : random_(seed) {}

  [[nodiscard]] Instant Now() const override { return now_; }
  [[nodiscard]] WallTime Today() const override {
    return kStart + std::chrono::floor<std::chrono::seconds>(now_.time_since_epoch());
  }
  Task<> Sleep(Duration duration) override {
    Completion<> elapsed;
    timers_.emplace(now_ + std::max(duration, Duration::zero()), elapsed.Callback());
    co_await elapsed;
  }
  uint64_t Random() override { return random_(); }

  void Advance(Duration duration) {
    const Instant end = now_ + duration;
    while (!timers_.empty() && timers_.begin()->first <= end) RunOne();
    now_ = end;
  }

  template <typename T>
  T Run(Task<T> task) {
    while (!task.Done()) RunOne();
    return task.Get();
  }

 private:
  static constexpr WallTime kStart{std::chrono::seconds(1'800'000'000)};

  void RunOne() {
    if (timers_.empty()) throw std::logic_error("the task waits for something that will never happen");
    const auto timer = timers_.extract(timers_.begin());
    now_ = timer.key();
    timer.mapped()();
  }

  Instant now_;
  std::multimap<Instant, std::function<void()>> timers_;
  std::mt19937_64 random_;
};

}  // namespace kubefed::base
