#pragma once

#include <optional>
#include <span>

#include "federation/api/cluster.h"
#include "selectors/selector.h"

namespace kubefed::sync {

// For a selector that matches none of the clusters: the nearest one that does, if there is a likely one.
[[nodiscard]] std::optional<selectors::Selector> NearestMatch(const selectors::Selector& selector,
                                                              std::span<const api::Cluster* const> clusters);

}  // namespace kubefed::sync
