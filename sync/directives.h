#pragma once

#include <optional>
#include <vector>

#include "federation/api/status.h"
#include "sync/overrides.h"
#include "sync/waves.h"

namespace kubefed::sync {

// Helm puts these on the objects of a release, but not on its hooks.
inline constexpr std::string_view kReleaseAnnotation = "meta.helm.sh/release-name";
inline constexpr std::string_view kReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace";

enum class Adopt { kNo, kYes, kOverwrite };

// What an object's annotations ask of the federation.
struct Directives {
  selectors::Selector selector;
  bool hub_only = false;
  // Never sent, for what it is. Unlike hub_only, this does not pass to a Namespace's contents.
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

[[nodiscard]] Directives ReadDirectives(const api::Key& object_key, const api::Json& object);

// Whether an edit from one to the other leaves the choice of clusters alone.
[[nodiscard]] bool PlacesAlike(const Directives& a, const Directives& b);
// The object without its status and bookkeeping: all that can bear on its copies.
[[nodiscard]] api::Json DeclaredPart(api::Json object);

// Whether a Secret or ConfigMap has a value that is not empty.
[[nodiscard]] bool HasData(const api::Json& object);
[[nodiscard]] bool IsLeaving(const api::Cluster& cluster);
[[nodiscard]] bool IsDraining(const api::Cluster& cluster);
[[nodiscard]] base::Duration FailoverGrace(const api::Cluster& cluster);
[[nodiscard]] size_t ConfirmedRemovals(const api::StringMap& annotations);

// Whether the key is under one of our two prefixes.
[[nodiscard]] bool IsFederationKey(std::string_view key);
// Whether it is the selector's key, under either prefix, or hub-only.
[[nodiscard]] bool IsPlacementKey(std::string_view key);
// The field that a Cause names for an annotation.
[[nodiscard]] std::string AnnotationField(std::string_view key);

}  // namespace kubefed::sync
