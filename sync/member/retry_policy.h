#pragma once

#include "sync/reconciler/reconcile_result.h"

namespace kubefed::sync {

// What to do about a copy after the member has refused a request for it, or has not answered.
struct Retry {
  SyncStatus status;
  // The delay doubles from `first` with each failure, up to `longest`.
  base::Duration first{};
  base::Duration longest{};
  // The cache is wrong about the copy's Namespace.
  bool lacks_namespace = false;
};

// `failures` counts those of the copy before this one. `wanted` is false for a copy that is being removed.
[[nodiscard]] Retry RetryAfter(const api::Status& failure, const DesiredObject& desired, bool wanted,
                               int failures);

// Whether the failure says that the member, or its webhook for the kind, is down or overloaded.
[[nodiscard]] bool IsMemberFault(const api::Status& failure);
// How long the member has asked to be left alone, up to a minute.
[[nodiscard]] base::Duration RequestedDelay(const api::Status& failure);

}  // namespace kubefed::sync
