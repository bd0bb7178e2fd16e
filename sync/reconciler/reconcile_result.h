#pragma once

#include <optional>
#include <variant>

#include "federation/api/delivery.h"
#include "sync/desired/desired_state.h"

namespace kubefed::sync {

// The state of one copy, and the reason for it in words for the user.
struct SyncStatus {
  api::CopyState state = api::CopyState::kPending;
  std::string reason;
};

// The copy needs nothing more until the hub's object or the member's changes.
struct NoRequeue {};
// What the copy waits for may come with no watch event, so it is checked again at growing intervals.
struct RequeueWithBackoff {};
struct RequeueAt {
  base::Instant time;
};
using Requeue = std::variant<NoRequeue, RequeueWithBackoff, RequeueAt>;

// How one reconcile of a copy ended. A refusal by the member is thrown instead, as api::StatusError.
struct ReconcileResult {
  Requeue requeue;
  std::optional<SyncStatus> problem;
  // Another copy, about which the cache turned out to be wrong.
  DesiredObjectPtr stale;
  // The member's object of this name lacks our label, so only a watch of its own shows when it changes.
  bool name_is_taken = false;
  // A whole Namespace had to be searched, which takes dozens of requests.
  bool was_costly = false;
};

}  // namespace kubefed::sync
