#pragma once

#include "sync/desired/desired_state.h"

// What keeps a write within the clusters that it was meant for.
namespace kubefed::sync {

// Refuses a write through a scoped context that would change a copy outside the scope. One that applies such
// a Namespace or definition again is skipped instead, and the result is false.
[[nodiscard]] bool CheckScopedWrite(const registry::Proposal& proposal, const DesiredState& desired_state);
void CheckScopedDelete(const api::Object& object, std::string_view scope, const DesiredState& desired_state);

// Keeps what belongs to a Helm release within the release's clusters, where the write itself does not: a new
// object or hook of a release that was installed through a scoped context, a hook outside the release's
// Namespace, or an object that loses Helm's mark of that Namespace.
void KeepWithinRelease(const registry::Proposal& proposal, const DesiredState& desired_state);

}  // namespace kubefed::sync
