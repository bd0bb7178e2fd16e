#pragma once

#include "sync/catalog.h"

namespace kubefed::sync {

// Refuses a write with bad federation annotations, an `adopt` that the caller may not set, or a relabel or
// Namespace edit that removes many copies unconfirmed. A confirmation is used up by the write that it allows.
// `clusters` is called only for a Namespace.
void Admit(const registry::Proposal& proposal, const Catalog& catalog,
           const std::function<std::vector<const api::Cluster*>()>& clusters);

}  // namespace kubefed::sync
