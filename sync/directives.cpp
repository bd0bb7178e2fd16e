#include "sync/directives.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "federation/api/names.h"
#include "selectors/syntax.h"
#include "sync/division.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

std::string_view ValueOf(const api::StringMap& annotations, std::string_view key) {
  const auto found = annotations.find(key);
  return found == annotations.end() ? std::string_view() : found->second;
}

bool ReadFlag(std::string_view value) {
  if (value != "true" && value != "false") throw Refusal(R"(it must be "true" or "false")");
  return value == "true";
}

Adopt ReadAdopt(std::string_view value) {
  if (value == "overwrite") return Adopt::kOverwrite;
  if (value != "true" && value != "false") throw Refusal(R"(it must be "true", "overwrite" or "false")");
  return value == "true" ? Adopt::kYes : Adopt::kNo;
}

std::optional<size_t> ToCount(std::string_view value) {
  size_t count = 0;
  const auto result = std::from_chars(value.begin(), value.end(), count);
  return result.ec == std::errc() && result.ptr == value.end() ? std::optional(count) : std::nullopt;
}

void CheckCount(std::string_view value) {
  if (!ToCount(value)) throw Refusal("it must be a number of copies");
}

std::string ReadSource(std::string_view resource, std::string_view value, bool local) {
  if (resource != api::kSecrets && resource != "configmaps")
    throw Refusal("only a Secret or a ConfigMap can have a source");
  // Among these are the members' credentials.
  if (local) throw Refusal("an object that is never sent cannot have a source");
  if (!selectors::IsDnsSubdomain(value)) throw Refusal("it must be a cluster's name");
  return std::string(value);
}

void CheckForCluster(std::string_view key, std::string_view value) {
  if (key == api::kConfirmRemovals) {
    CheckCount(value);
  } else if (key == api::kLeaving) {
    ReadFlag(value);
  } else if (key == api::kDraining) {
    if (value != "traffic") ReadFlag(value);
  } else if (key == api::kFailoverAfter) {
    if (!base::ParseDuration(value)) throw Refusal(R"(it must be a duration, such as "5m")");
  } else {
    throw Refusal(
        "unknown annotation: a Cluster takes confirm-removals, draining, failover-after and leaving");
  }
}

void ReadForObject(std::string_view resource, std::string_view key, std::string_view value,
                   Directives& directives) {
  if (key == api::kClusterSelector) {
    directives.selector = ParseSelector(value);
  } else if (key == api::kHubOnly) {
    directives.hub_only = ReadFlag(value);
  } else if (key == api::kAdopt) {
    directives.adopt = ReadAdopt(value);
  } else if (key == api::kSource) {
    directives.source = ReadSource(resource, value, directives.local);
  } else if (key == api::kOverrides) {
    directives.overrides = ParseOverrides(value);
  } else if (key == api::kRollout) {
    directives.rollout = ParseRollout(value);
  } else if (IsPreferencesAnnotation(key)) {
    const Divisible* kind = FindDivisible(resource);
    if (!kind || kind->annotation != key)
      throw Refusal(kind ? fmt::format("this kind takes {}", kind->annotation)
                         : "this kind cannot be divided");
    directives.preferences = selectors::ParsePreferences(api::Serialize(ParseAnnotation(value)));
  } else if (key == api::kNeedsRole) {
    directives.needs_role = ReadFlag(value);
  } else if (key == api::kConfirmRemovals) {
    CheckCount(value);
  } else {
    throw Refusal(
        fmt::format("unknown annotation: there are {}, and under federation.kubernetes.io/, hub-only, adopt, "
                    "source, overrides, rollout, confirm-removals and KIND-preferences",
                    api::kClusterSelector));
  }
}

}  // namespace

Directives ReadDirectives(const api::Key& object_key, const api::Json& object) {
  const std::string_view resource = object_key.resource;
  Directives directives{.local = IsLocal(object_key, object)};
  for (const auto& annotation : api::ObjectAt(object, {"metadata", "annotations"})) {
    const std::string_view key = annotation.key();
    const std::string_view value = api::StringAt(annotation.value(), {});
    if (key == kReleaseNamespaceAnnotation) directives.release_namespace = value;
    if (key == kReleaseAnnotation) directives.release = value;
    if (!IsFederationKey(key)) continue;
    try {
      if (resource == api::kClusters) {
        CheckForCluster(key, value);
      } else {
        ReadForObject(resource, key, value, directives);
      }
    } catch (const Refusal& error) {
      directives.faults.push_back(api::InvalidField(AnnotationField(key), error.what()));
    }
  }
  directives.awaits_source = !directives.source.empty() && !HasData(object);
  // As a label it would do nothing, and the object would go everywhere.
  for (const auto& label : api::ObjectAt(object, {"metadata", "labels"})) {
    const std::string_view key = label.key();
    if (IsPlacementKey(key)) {
      directives.faults.push_back(api::InvalidField(fmt::format("metadata.labels[{}]", key),
                                                    "it must be an annotation, not a label"));
    }
  }
  return directives;
}

bool PlacesAlike(const Directives& a, const Directives& b) {
  return a.selector == b.selector && a.hub_only == b.hub_only && a.release_namespace == b.release_namespace &&
         a.faults.empty() == b.faults.empty();
}

api::Json DeclaredPart(api::Json object) {
  api::Erase(object, {"status"});
  api::Erase(object, {"metadata", "annotations", api::kLastApplied});
  api::JsonObject metadata{{"labels", api::ObjectAt(object, {"metadata", "labels"})},
                           {"annotations", api::ObjectAt(object, {"metadata", "annotations"})}};
  api::Ensure(object, {"metadata"}) = std::move(metadata);
  return object;
}

bool HasData(const api::Json& object) {
  const auto is_filled = [](const auto& item) { return !api::StringAt(item.value(), {}).empty(); };
  return std::ranges::any_of(api::ObjectAt(object, {"data"}), is_filled) ||
         std::ranges::any_of(api::ObjectAt(object, {"binaryData"}), is_filled);
}

bool IsLeaving(const api::Cluster& cluster) { return ValueOf(cluster.annotations, api::kLeaving) == "true"; }

bool IsDraining(const api::Cluster& cluster) {
  return ValueOf(cluster.annotations, api::kDraining) == "true";
}

base::Duration FailoverGrace(const api::Cluster& cluster) {
  return base::ParseDuration(ValueOf(cluster.annotations, api::kFailoverAfter))
      .value_or(std::chrono::minutes(5));
}

size_t ConfirmedRemovals(const api::StringMap& annotations) {
  return ToCount(ValueOf(annotations, api::kConfirmRemovals)).value_or(0);
}

bool IsFederationKey(std::string_view key) {
  return key.starts_with("federation.kubernetes.io/") || key.starts_with("federation.alpha.kubernetes.io/");
}

bool IsPlacementKey(std::string_view key) {
  return key.ends_with("/cluster-selector") ? IsFederationKey(key) : key == api::kHubOnly;
}

std::string AnnotationField(std::string_view key) { return fmt::format("metadata.annotations[{}]", key); }

}  // namespace kubefed::sync
