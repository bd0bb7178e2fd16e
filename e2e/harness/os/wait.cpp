#include "e2e/harness/os/wait.h"

#include <stdexcept>
#include <thread>

#include <fmt/core.h>

namespace kubefed::e2e {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

void Eventually(std::string_view what, const std::function<bool()>& holds, base::Duration timeout) {
  const auto start = Clock::now();
  for (;;) {
    std::string cause;
    try {
      if (holds()) return;
    } catch (const std::exception& error) {
      cause = fmt::format(" ({})", error.what());
    }
    const auto waited = Clock::now() - start;
    if (waited > timeout)
      throw std::runtime_error(fmt::format("not within {} ms: {}{}", timeout / 1ms, what, cause));
    // Overshoots by a tenth at most, without spinning through a long wait.
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 10, 1ms, 200ms));
  }
}

void Consistently(std::string_view what, const std::function<bool()>& holds, base::Duration period) {
  const auto start = Clock::now();
  while (holds()) {
    if (Clock::now() - start >= period) return;
    std::this_thread::sleep_for(50ms);
  }
  throw std::runtime_error(fmt::format("no longer so after {} ms: {}", (Clock::now() - start) / 1ms, what));
}

}  // namespace kubefed::e2e
