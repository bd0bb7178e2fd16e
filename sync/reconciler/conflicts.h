#pragma once

#include "sync/reconciler/copy_client.h"

namespace kubefed::sync {

// What to report when the object that has a copy's name in the member is not ours to change. The object must
// have been read, unless it is a stray.

// The member's own Namespace will do, unless it lacks a declared label or annotation.
[[nodiscard]] ReconcileResult UseMembersNamespace(CopyClient& copy_client);
[[nodiscard]] ReconcileResult ReportConflict(CopyClient& copy_client);
[[nodiscard]] ReconcileResult ReportStray(CopyClient& copy_client);

}  // namespace kubefed::sync
