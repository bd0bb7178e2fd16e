#pragma once

#include <optional>
#include <unordered_map>

#include "federation/base/timestamp.h"

namespace kubefed::sync {

// Slows the hub down where something in a member undoes each of its writes. Two controllers that undo each
// other would otherwise spin.
class RepairBackoff {
 public:
  // Counts a repair of the copy with this id. If it is too soon for one, returns when it may be made instead.
  [[nodiscard]] std::optional<base::Instant> CountOrDefer(uint64_t id, base::Instant now);

 private:
  struct Streak {
    int repairs = 0;
    base::Instant next_allowed;
  };

  std::unordered_map<uint64_t, Streak> streaks_;
  base::Instant next_cleanup_;
};

}  // namespace kubefed::sync
