#pragma once

#include <optional>
#include <vector>

#include "federation/api/json/status.h"
#include "sync/kinds/annotation_keys.h"
#include "sync/policy/overrides.h"
#include "sync/policy/waves.h"

namespace kubefed::sync {

// Helm puts these on the objects of a release, but not on its hooks.
inline constexpr std::string_view kReleaseAnnotation = "meta.helm.sh/release-name";
inline constexpr std::string_view kReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace";

enum class Adopt { kNo, kYes, kOverwrite };

// What an object's annotations ask of the federation.
struct Policy {
  selectors::Selector selector;
  bool hub_only = false;
  // It describes one cluster, like a Node, and so is never sent. Unlike hub_only, this does not pass to a
  // Namespace's contents.
  bool local = false;
  Adopt adopt = Adopt::kNo;
  std::vector<Override> overrides;
  // The cluster from which its data is read, and whether none has been yet.
  std::string source;
  bool awaits_source = false;
  std::optional<selectors::Preferences> preferences;
  Rollout rollout;
  bool needs_role = false;
  // The Namespace from which Helm released it.
  std::string release_namespace;
  std::string release;
  // One for each annotation that could not be read.
  std::vector<api::Cause> faults;
};

[[nodiscard]] Policy ReadPolicy(const api::Key& object_key, const api::Json& object);

// Whether an edit from one to the other leaves the choice of clusters alone.
[[nodiscard]] bool PlacesAlike(const Policy& a, const Policy& b);
// The object without its status and bookkeeping: all that can affect its copies.
[[nodiscard]] api::Json DeclaredPart(api::Json object);

// Whether a Secret or ConfigMap has a value that is not empty.
[[nodiscard]] bool HasData(const api::Json& object);
[[nodiscard]] bool IsLeaving(const api::Cluster& cluster);
[[nodiscard]] bool IsDraining(const api::Cluster& cluster);
[[nodiscard]] base::Duration FailoverGrace(const api::Cluster& cluster);
[[nodiscard]] size_t ConfirmedRemovals(const api::StringMap& annotations);

// Whether it is the selector's key, under either prefix, or hub-only.
[[nodiscard]] bool IsPlacementKey(std::string_view key);
// The field that a Cause names for an annotation.
[[nodiscard]] std::string AnnotationField(std::string_view key);

// Replaces the data of a Secret or ConfigMap with that of another, which may be null.
void CopyData(const api::Json& from, api::Json& to);

}  // namespace kubefed::sync
