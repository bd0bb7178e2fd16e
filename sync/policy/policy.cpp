#include "sync/policy/policy.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "selectors/syntax.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/division.h"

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

void ReadForObject(std::string_view resource, std::string_view key, std::string_view value, Policy& policy) {
  if (key == api::kClusterSelector) {
    policy.selector = api::ParseSelector(value);
  } else if (key == api::kHubOnly) {
    policy.hub_only = ReadFlag(value);
  } else if (key == api::kAdopt) {
    policy.adopt = ReadAdopt(value);
  } else if (key == api::kSource) {
    policy.source = ReadSource(resource, value, policy.local);
  } else if (key == api::kOverrides) {
    policy.overrides = api::ParseOverrides(value);
  } else if (key == api::kRollout) {
    policy.rollout = ParseRollout(value);
  } else if (IsPreferencesAnnotation(key)) {
    const Divisible* kind = FindDivisible(resource);
    if (!kind || kind->annotation != key)
      throw Refusal(kind ? fmt::format("this kind takes {}", kind->annotation)
                         : "this kind cannot be divided");
    policy.preferences = selectors::ParsePreferences(api::Serialize(api::ParseAnnotation(value)));
  } else if (key == api::kNeedsRole) {
    policy.needs_role = ReadFlag(value);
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

Policy ReadPolicy(const api::Key& object_key, const api::Json& object) {
  const std::string_view resource = object_key.resource;
  Policy policy{.local = IsLocal(object_key, object)};
  for (const auto& annotation : api::ObjectAt(object, {"metadata", "annotations"})) {
    const std::string_view key = annotation.key();
    const std::string_view value = api::StringAt(annotation.value(), {});
    if (key == kReleaseNamespaceAnnotation) policy.release_namespace = value;
    if (key == kReleaseAnnotation) policy.release = value;
    if (!IsFederationKey(key)) continue;
    try {
      if (resource == api::kClusters) {
        CheckForCluster(key, value);
      } else {
        ReadForObject(resource, key, value, policy);
      }
    } catch (const Refusal& error) {
      policy.faults.push_back(api::InvalidField(AnnotationField(key), error.what()));
    }
  }
  policy.awaits_source = !policy.source.empty() && !HasData(object);
  // As a label it would do nothing, and the object would go everywhere.
  for (const auto& label : api::ObjectAt(object, {"metadata", "labels"})) {
    const std::string_view key = label.key();
    if (IsPlacementKey(key)) {
      policy.faults.push_back(api::InvalidField(fmt::format("metadata.labels[{}]", key),
                                                "it must be an annotation, not a label"));
    }
  }
  return policy;
}

bool PlacesAlike(const Policy& a, const Policy& b) {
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

bool IsPlacementKey(std::string_view key) {
  return key.ends_with("/cluster-selector") ? IsFederationKey(key) : key == api::kHubOnly;
}

std::string AnnotationField(std::string_view key) { return fmt::format("metadata.annotations[{}]", key); }

void CopyData(const api::Json& from, api::Json& to) {
  for (const std::string_view field : {"data", "binaryData"}) {
    api::Erase(to, {field});
    if (const api::JsonObject& data = api::ObjectAt(from, {field}); !data.empty())
      api::Ensure(to, {field}) = data;
  }
}

}  // namespace kubefed::sync
