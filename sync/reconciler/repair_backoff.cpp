#include "sync/reconciler/repair_backoff.h"

#include <algorithm>

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr int kFreeRepairs = 5;
// A copy that needs no repair for this long after one is allowed starts afresh.
constexpr base::Duration kCalm = 30s;

base::Duration PauseAfter(int repairs) {
  if (repairs < kFreeRepairs) return {};
  return std::min<base::Duration>(5min, 2s * (1 << std::min(repairs - kFreeRepairs, 10)));
}

}  // namespace

std::optional<base::Instant> RepairBackoff::CountOrDefer(uint64_t id, base::Instant now) {
  const auto is_over = [now](const Streak& streak) { return now > streak.next_allowed + kCalm; };
  if (now >= next_cleanup_) {
    std::erase_if(streaks_, [&](const auto& item) { return is_over(item.second); });
    next_cleanup_ = now + kCalm;
  }
  Streak& streak = streaks_[id];
  if (now < streak.next_allowed) return streak.next_allowed;
  streak.repairs = is_over(streak) ? 1 : streak.repairs + 1;
  streak.next_allowed = now + PauseAfter(streak.repairs);
  return std::nullopt;
}

}  // namespace kubefed::sync
