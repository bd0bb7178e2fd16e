#pragma once

namespace kubefed::sync {

// What the hub's records say of a name in one member.
enum class Intent { kUnknown, kWanted, kWithdrawn };

// What the member has under that name.
enum class Presence {
  kAbsent,
  kForeign,
  // A copy of the hub's object.
  kCurrent,
  // A copy of a later revision than the hub has: the hub was restored.
  kAhead,
  // A copy that only a restored backup's selectors and labels exclude.
  kUnconfirmed,
  // A copy of an object with a tombstone.
  kDeleted,
  kOrphaned,
  // A copy of an object of which the hub has no record.
  kUnrecorded,
};

struct Situation {
  Intent intent = Intent::kUnknown;
  Presence presence = Presence::kAbsent;
  bool terminating = false;
  // It is a copy of this very content. Or it is the member's own Namespace, and has the declared labels.
  bool same_digest = false;
  bool intact = false;
  bool adopt = false;
  bool shareable = false;  // A Namespace: the member's own will do.
};

enum class Action {
  kNone,
  kCreate,
  kUpdate,
  // Read it, and repair it if it has drifted.
  kCheck,
  kAdopt,
  kUse,
  // Remove it for a change of placement, which must lose no data.
  kWithdraw,
  kDelete,
  // Take our marks off.
  kRelease,
  kWait,
  kReportConflict,
  kReportStray,
};

// The next step for one name in one member. kAbsent must mean absent, never "not listed yet".
[[nodiscard]] Action Decide(const Situation& situation);

[[nodiscard]] constexpr bool Removes(Action action) {
  return action == Action::kWithdraw || action == Action::kDelete || action == Action::kRelease;
}

}  // namespace kubefed::sync
