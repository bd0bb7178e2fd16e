#pragma once

#include <string>

#include "federation/api/cluster.h"
#include "federation/api/object.h"
#include "sync/directives.h"

namespace kubefed::sync {

// An object's own directives, and those of the Namespaces that bound it.
struct Bounds {
  const api::Key& key;
  const Directives& own;
  const Directives* ns = nullptr;       // Null for a cluster-scoped object.
  const Directives* release = nullptr;  // Null if there is no such Namespace.
};

enum class Verdict {
  kSelected,
  // On record as not wanted there, so a copy may be removed.
  kUnselected,
  // Neither sent nor removed.
  kUndecided,
};

// `why`, if given, is set to the reason for any verdict but kSelected.
[[nodiscard]] Verdict Place(const Bounds& bounds, const api::Cluster& cluster, std::string* why = nullptr);

[[nodiscard]] bool IsHubOnly(const Bounds& bounds);
// Whether the annotations and the hub's rights let the object go there, whatever else holds it back now. For
// a Namespace that is never sent, that is whether they let its contents go there.
[[nodiscard]] bool Selects(const Bounds& bounds, const api::Cluster& cluster);
// Whether the hub's account in the member reaches the object.
[[nodiscard]] bool HasRights(const api::Cluster& cluster, const api::Key& key);
// The widest collection with the object in it that the account may watch.
[[nodiscard]] api::Key CollectionIn(const api::Cluster& cluster, const api::Key& key);

}  // namespace kubefed::sync
