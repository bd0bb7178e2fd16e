#pragma once

#include "federation/api/plan.h"
#include "federation/registry/inquiry.h"
#include "sync/lane.h"

namespace kubefed::sync {

// The reply at api::kVerificationPath. It changes neither the members nor what the lanes believe.
base::Task<api::Verification> Verify(const Fleet& fleet, const Lanes& lanes,
                                     const registry::Inquiry& inquiry);

}  // namespace kubefed::sync
