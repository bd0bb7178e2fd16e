#pragma once

#include <string>
#include <vector>

#include "federation/api/annotations.h"
#include "federation/api/cluster.h"
#include "federation/api/schema/kind.h"
#include "selectors/selector.h"

// Failures are thrown as std::invalid_argument, with words for the user.
namespace kubefed::sync {

using api::Override;

// Finds, when the object is written, the faults that depend on no cluster.
void CheckOverrides(const api::Kind& kind, const api::Json& object, const std::vector<Override>& overrides);

// The patches for one cluster, in order and filled in.
[[nodiscard]] std::vector<std::string> PatchesFor(const std::vector<Override>& overrides,
                                                  const api::Cluster& cluster);

[[nodiscard]] api::Json ApplyPatch(const api::Kind& kind, api::Json object, std::string_view patch);

}  // namespace kubefed::sync
