#pragma once

#include "federation/base/metrics.h"
#include "sync/census.h"

namespace kubefed::sync {

// The sync's part of /metrics. It names clusters, and never an object.
base::Task<> WriteFleetMetrics(const Fleet& fleet, const Lanes& lanes, Surveyor& surveyor,
                               base::Exposition& page);

}  // namespace kubefed::sync
