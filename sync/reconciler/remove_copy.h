#pragma once

#include "sync/reconciler/copy_client.h"

namespace kubefed::sync {

// For kWithdraw, kDelete and kRelease: takes a copy away, unless something of the member's would be deleted
// with it. For a Namespace or definition that holds the member's own objects, it sets `must_stay` to the
// reason, and removes only our marks.
base::Task<ReconcileResult> RemoveCopy(CopyClient& copy_client, Action action,
                                       std::optional<std::string>& must_stay);

}  // namespace kubefed::sync
