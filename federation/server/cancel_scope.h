#pragma once

#include "federation/api/json/status.h"
#include "federation/base/clock.h"
#include "federation/registry/subscribers.h"

namespace kubefed::server {

// Lets requests wait for the work of something that may go before they do.
class CancelScope {
 public:
  explicit CancelScope(base::Clock& clock) : clock_(clock) {}

  // The work's result, or a 503 if Cut comes first.
  template <typename T>
  base::Task<T> Hold(base::Task<T> work) {
    if (work.Done()) co_return work.Get();
    base::Signal ended(clock_);
    std::optional<base::Task<T>> held = Notifying(std::move(work), ended);
    const registry::Subscription subscription = cuts_.Add([&] {
      held.reset();
      ended.Notify();
    });
    co_await ended.Wait();
    if (!held) throw api::Failure(503, "ServiceUnavailable", "the leading replica has changed; try again");
    co_return held->Get();
  }

  // Cancels all work that is held, at once.
  void Cut() { cuts_.Notify(); }

 private:
  template <typename T>
  static base::Task<T> Notifying(base::Task<T> work, base::Signal& ended) {
    const std::shared_ptr<void> at_end(nullptr, [&ended](void*) { ended.Notify(); });
    co_return co_await work;
  }

  base::Clock& clock_;
  registry::Subscribers<> cuts_;
};

}  // namespace kubefed::server
