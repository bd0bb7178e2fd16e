#pragma once

#include "sync/catalog.h"

namespace kubefed::sync {

// More removals than this from one relabel, join or Namespace edit must be confirmed.
inline constexpr size_t kMostUnconfirmedRemovals = 25;

// Refuses a write that takes an object out of every cluster, or removes many copies, unless the same write
// changes confirm-removals. Warns of a new object that selects no cluster. `directives` are the proposed
// ones.
void CheckRemovals(const registry::Proposal& proposal, const Directives& directives, const Catalog& catalog);

// Whether CheckRemovals refused the write.
[[nodiscard]] bool AsksForConfirmation(const api::Status& failure);

}  // namespace kubefed::sync
