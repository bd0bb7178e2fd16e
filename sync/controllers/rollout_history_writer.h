#pragma once

#include "sync/desired/desired_state.h"

// Writes what rollout_history.h works out. Both do nothing for a kind that has no such records.
namespace kubefed::sync {

base::Task<> KeepRevisions(registry::Registry& registry, const DesiredState& desired_state, api::Key key,
                           const api::Json& owner);

// Those of a deleted object: the hub has no garbage collector.
base::Task<> DropRevisions(registry::Registry& registry, const DesiredState& desired_state,
                           const api::Key& key, std::string_view uid);

}  // namespace kubefed::sync
