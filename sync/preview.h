#pragma once

#include "federation/api/plan.h"
#include "federation/registry/inquiry.h"
#include "sync/conductor.h"

namespace kubefed::sync {

// The reply at api::kPlansPath.
base::Task<api::Plan> Preview(registry::Registry& registry, const Fleet& fleet, const Lanes& lanes,
                              const Conductor& conductor, const registry::Inquiry& inquiry);

}  // namespace kubefed::sync
