#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "federation/base/task.h"
#include "federation/base/timestamp.h"

namespace kubefed::base {

// Time and chance, as inputs: EventLoop gives the real ones, ManualClock ones that replay.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant Now() const = 0;
  [[nodiscard]] virtual WallTime Today() const = 0;
  // Always suspends, also for zero.
  virtual Task<> Sleep(Duration duration) = 0;
  // For jitter, never for secrets.
  virtual uint64_t Random() = 0;

  // Between half of `duration` and all of it, so that a fleet never acts in step.
  Duration Jitter(Duration duration);
  // Doubles from `first` with each failure after the first, up to `cap`, with jitter.
  Duration Backoff(int failures, Duration first, Duration cap);
};

// Wakes one waiting coroutine. A notification that finds nobody waiting is kept for the next wait.
// The waiter runs on a later turn of the loop, never inside Notify.
class Signal {
 public:
  explicit Signal(Clock& clock) : clock_(clock) {}

  void Notify();
  Task<> Wait();
  // Returns at the timeout too.
  Task<> WaitFor(Duration timeout);

 private:
  Task<> NotifyAfter(Duration delay);

  Clock& clock_;
  bool notified_ = false;
  std::function<void()> wake_;
};

}  // namespace kubefed::base
