#pragma once

#include "sync/desired/desired_state.h"

namespace kubefed::sync {

// Refuses a write that takes an object out of every cluster, or removes many copies, unless the same write
// changes confirm-removals. Warns of a new object that selects no cluster. `policy` is the proposed one.
void CheckRemovals(const registry::Proposal& proposal, const Policy& policy,
                   const DesiredState& desired_state);

// Whether CheckRemovals refused the write.
[[nodiscard]] bool AsksForConfirmation(const api::Status& failure);

}  // namespace kubefed::sync
