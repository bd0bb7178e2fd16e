#pragma once

#include <map>
#include <vector>

#include "federation/api/schema/object.h"

// What `kubectl rollout history` and `undo` read: a Deployment's ReplicaSets, and the ControllerRevisions of
// a DaemonSet or StatefulSet. They have an owner, so they stay in the hub.
namespace kubefed::sync {

// On each record, with its owner's UID.
inline constexpr std::string_view kRevisionOfLabel = "federation.kubernetes.io/revision-of";

// The records of this owner have this resource and namespace, and names that begin with this one.
// None for a kind that has no such records.
[[nodiscard]] std::optional<api::Key> RevisionsOf(const api::Key& owner);

// The records that should exist, by name, given those that do. `owner` has its combined status.
[[nodiscard]] std::map<std::string, api::Json> ReviseRecords(const api::Key& key, const api::Json& owner,
                                                             const std::vector<api::Json>& records);

}  // namespace kubefed::sync
