#include "sync/member/concurrency_limit.h"

#include <algorithm>

namespace kubefed::sync {

size_t ConcurrencyLimit::Size(size_t busy_syncers) const { return std::min(size_, Widest(busy_syncers)); }

size_t ConcurrencyLimit::Widest(size_t busy_syncers) {
  return std::clamp<size_t>(kForTheFleet / std::max<size_t>(busy_syncers, 1), 1, kWidest);
}

void ConcurrencyLimit::Answered(base::Duration latency) {
  using namespace std::chrono_literals;
  fastest_ = std::min(fastest_, latency);
  const base::Duration queued = latency - fastest_;
  if (size_ < kUsual || queued < fastest_ + 130ms) {
    size_ = std::min(size_ + 1, kWidest);
  } else if (queued > 2 * fastest_ + 170ms) {
    size_ = std::max(size_ - 1, kUsual);
  }
}

void ConcurrencyLimit::Overloaded() { size_ = std::max<size_t>(size_ / 2, 1); }

}  // namespace kubefed::sync
