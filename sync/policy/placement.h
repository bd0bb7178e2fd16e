#pragma once

#include <string>

#include "federation/api/cluster.h"
#include "federation/api/schema/object.h"
#include "sync/policy/policy.h"

namespace kubefed::sync {

// An object's own policy, and those of the Namespaces that bound it.
struct Policies {
  const api::Key& key;
  const Policy& own;
  const Policy* ns = nullptr;       // Null for a cluster-scoped object.
  const Policy* release = nullptr;  // Null if there is no such Namespace.

  // The stronger of the object's own `adopt` annotation and its Namespace's.
  [[nodiscard]] Adopt Adoption() const { return std::max(own.adopt, ns ? ns->adopt : Adopt::kNo); }
};

enum class Selection {
  kSelected,
  // On record as not wanted there, so a copy may be removed.
  kUnselected,
  // Neither sent nor removed.
  kUndecided,
};

// `why`, if given, is set to the reason for any result but kSelected.
[[nodiscard]] Selection Place(const Policies& policies, const api::Cluster& cluster,
                              std::string* why = nullptr);

[[nodiscard]] bool IsHubOnly(const Policies& policies);
// Whether the annotations and the hub's rights let the object go there, whatever else holds it back now. For
// a Namespace that is never sent, that is whether they let its contents go there.
[[nodiscard]] bool Selects(const Policies& policies, const api::Cluster& cluster);
// Whether the hub's account in the member reaches the object.
[[nodiscard]] bool HasRights(const api::Cluster& cluster, const api::Key& key);
// The widest collection with the object in it that the account may watch.
[[nodiscard]] api::Key CollectionIn(const api::Cluster& cluster, const api::Key& key);

}  // namespace kubefed::sync
