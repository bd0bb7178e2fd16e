#pragma once

#include "federation/base/metrics.h"
#include "sync/status/status_snapshot.h"

namespace kubefed::sync {

// The sync's part of /metrics. It names clusters, and never an object.
base::Task<> WriteFleetMetrics(const Fleet& fleet, const MemberSyncers& syncers,
                               StatusSnapshotter& snapshotter, base::Exposition& page);

}  // namespace kubefed::sync
