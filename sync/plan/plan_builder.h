#pragma once

#include "federation/api/plan.h"
#include "federation/registry/computed_request.h"
#include "sync/controllers/scheduler.h"

namespace kubefed::sync {

// The reply at api::kPlansPath.
base::Task<api::Plan> MakePlan(registry::Registry& registry, const Fleet& fleet, const MemberSyncers& syncers,
                               const Scheduler& scheduler, const registry::ComputedRequest& caller);

}  // namespace kubefed::sync
