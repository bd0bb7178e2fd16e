#pragma once

#include "sync/reconciler/copy_client.h"

namespace kubefed::sync {

// The common case: one apply that creates the copy or replaces our last revision, with nothing read first.
base::Task<ReconcileResult> ApplyCopy(CopyClient& copy_client);

// For kUpdate, kCheck and kAdopt, once the member's object has been read: keeps the fields that are the
// member's, and repairs those that were declared.
base::Task<ReconcileResult> UpdateCopy(CopyClient& copy_client, Action action);

}  // namespace kubefed::sync
