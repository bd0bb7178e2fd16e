#pragma once

#include "federation/api/plan.h"
#include "federation/registry/computed_request.h"
#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// The reply at api::kVerificationPath. It changes neither the members nor the syncers' caches.
base::Task<api::Verification> Verify(const Fleet& fleet, const MemberSyncers& syncers,
                                     const registry::ComputedRequest& caller);

}  // namespace kubefed::sync
