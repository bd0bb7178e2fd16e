#include "sync/window.h"

#include <algorithm>

namespace kubefed::sync {

size_t Window::Size(size_t busy_lanes) const { return std::min(size_, Widest(busy_lanes)); }

size_t Window::Widest(size_t busy_lanes) {
  return std::clamp<size_t>(kForTheFleet / std::max<size_t>(busy_lanes, 1), 1, kWidest);
}

void Window::Answered(base::Duration latency) {
  using namespace std::chrono_literals;
  fastest_ = std::min(fastest_, latency);
  const base::Duration queued = latency - fastest_;
  if (size_ < kUsual || queued < fastest_ + 130ms) {
    size_ = std::min(size_ + 1, kWidest);
  } else if (queued > 2 * fastest_ + 170ms) {
    size_ = std::max(size_ - 1, kUsual);
  }
}

void Window::Overloaded() { size_ = std::max<size_t>(size_ / 2, 1); }

}  // namespace kubefed::sync
