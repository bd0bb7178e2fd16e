#include "federation/base/clock.h"

#include <algorithm>

namespace kubefed::base {

Duration Clock::Jitter(Duration duration) {
  const auto half = static_cast<uint64_t>(duration.count() / 2);
  return duration - Duration(Random() % (half + 1));
}

Duration Clock::Backoff(int failures, Duration first, Duration cap) {
  return Jitter(std::min(cap, first * (int64_t{1} << std::clamp(failures - 1, 0, 20))));
}

void Signal::Notify() {
  notified_ = true;
  if (const auto wake = std::exchange(wake_, nullptr)) wake();
}

Task<> Signal::Wait() {
  if (!notified_) {
    Completion<> woken;
    wake_ = woken.Callback();
    co_await woken;
  }
  co_await clock_.Sleep(Duration::zero());
  notified_ = false;
}

Task<> Signal::WaitFor(Duration timeout) {
  const Task<> timer = NotifyAfter(timeout);
  co_await Wait();
}

Task<> Signal::NotifyAfter(Duration delay) {
  co_await clock_.Sleep(delay);
  Notify();
}

}  // namespace kubefed::base
