#pragma once

#include "sync/desired/desired_state.h"

namespace kubefed::sync {

// Which copies a change affects. The sync, `kubefed plan` and the check for mass removals all ask here.

// More removals than this from one relabel, join or Namespace edit must be confirmed.
inline constexpr size_t kMostUnconfirmedRemovals = 25;

enum class Impact {
  kNone,
  // The copy is to be made or adopted, or has other overrides.
  kChanged,
  // The cluster was selected, and is now on record as not selected.
  kRemoved,
};

// For an object's copy in one cluster, when its policies or the Cluster change and its content does not.
[[nodiscard]] Impact ImpactOf(const Policies& before, const api::Cluster& was, const Policies& after,
                              const api::Cluster& is);

// The objects whose copies may change when a Namespace's or a definition's policy does. A null policy stands
// for its absence. Empty for any other kind.
[[nodiscard]] std::vector<DesiredObjectPtr> AffectedByEdit(const DesiredState& desired_state,
                                                           const DesiredObjectPtr& container,
                                                           const Policy* before, const Policy* after);

}  // namespace kubefed::sync
