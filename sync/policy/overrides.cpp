#include "sync/policy/overrides.h"

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/api/json/yaml.h"
#include "federation/api/patch/patch.h"
#include "federation/api/schema/names.h"
#include "selectors/syntax.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

// Names and label values need no escaping, so they can go into the JSON text. With no cluster, it checks the
// references and fills in a placeholder.
std::string FillIn(std::string_view patch, const api::Cluster* cluster) {
  constexpr std::string_view kOpening = "$(cluster.";
  constexpr std::string_view kLabels = "labels.";
  std::string filled;
  for (size_t at = 0; (at = patch.find(kOpening)) != std::string_view::npos;) {
    filled += patch.substr(0, at);
    patch.remove_prefix(at + kOpening.size());
    const std::string_view reference = patch.substr(0, patch.find(')'));
    const std::string_view label = reference.starts_with(kLabels) ? reference.substr(kLabels.size()) : "";
    if (reference != "name" && !selectors::IsLabelKey(label)) {
      throw Refusal("a reference is neither $(cluster.name) nor $(cluster.labels.KEY)");
    }
    patch.remove_prefix(reference.size() + 1);
    if (!cluster) {
      filled += "any";
    } else if (label.empty()) {
      filled += cluster->name;
    } else if (const auto found = cluster->labels.find(label); found != cluster->labels.end()) {
      filled += found->second;
    } else {
      throw Refusal(fmt::format("an override needs the label \"{}\", which this cluster lacks", label));
    }
  }
  return filled.append(patch);
}

// The fields that no override may change.
api::Json IdentityOf(const api::Json& object) {
  api::Json identity;
  const auto keep = [&](api::JsonPath path) {
    if (const api::Json* value = api::Find(object, path)) api::Ensure(identity, path) = *value;
  };
  keep({"apiVersion"});
  keep({"kind"});
  keep({"metadata", "name"});
  keep({"metadata", "namespace"});
  keep({"metadata", "labels", api::kOwnerLabel});
  keep({"metadata", "annotations", api::kCopyAnnotation});
  return identity;
}

api::Json Patched(const api::Kind& kind, api::Json object, const api::Json& patch) {
  const api::Json identity = IdentityOf(object);
  api::Json result;
  if (patch.is_array()) {
    result = api::JsonPatch(std::move(object), patch);
  } else {
    result = kind.custom ? api::MergePatch(std::move(object), patch)
                         : api::StrategicMergePatch(kind, std::move(object), patch);
  }
  const auto changes = [&](api::JsonPath path) {
    return api::StringAt(result, path) != api::StringAt(identity, path);
  };
  if (changes({"apiVersion"}) || changes({"kind"}) || changes({"metadata", "name"}) ||
      changes({"metadata", "namespace"})) {
    throw Refusal("an override cannot change an object's apiVersion, kind, name or namespace");
  }
  if (changes({"metadata", "labels", api::kOwnerLabel}) ||
      changes({"metadata", "annotations", api::kCopyAnnotation})) {
    throw Refusal("an override cannot change the marks on a copy");
  }
  return result;
}

}  // namespace

void CheckOverrides(const api::Kind& kind, const api::Json& object, const std::vector<Override>& overrides) {
  // Each trial copies the object. A merge patch's faults are its own, and only the first JSON patch must fit
  // the object as it is, so the others are tried on the least that shows them.
  const api::Json identity = overrides.empty() ? api::Json() : IdentityOf(object);
  for (size_t i = 0; i < overrides.size(); ++i) {
    try {
      (void)Patched(kind, i == 0 ? object : identity, api::ParseJson(FillIn(overrides[i].patch, nullptr)));
    } catch (const api::StatusError& error) {
      // A well-formed JSON patch may count on an earlier override, or on what is filled in.
      const std::string& patch = overrides[i].patch;
      const bool may_yet_fit =
          patch.starts_with('[') && error.status.code != 400 && (i > 0 || patch.contains("$(cluster."));
      if (!may_yet_fit) throw api::OverrideError(i, error);
    } catch (const Refusal& error) {
      throw api::OverrideError(i, error);
    }
  }
}

std::vector<std::string> PatchesFor(const std::vector<Override>& overrides, const api::Cluster& cluster) {
  std::vector<std::string> patches;
  for (const Override& entry : overrides) {
    if (entry.clusters.Matches(cluster.labels)) patches.push_back(FillIn(entry.patch, &cluster));
  }
  return patches;
}

api::Json ApplyPatch(const api::Kind& kind, api::Json object, std::string_view patch) {
  try {
    return Patched(kind, std::move(object), api::ParseJson(patch));
  } catch (const api::StatusError& error) {
    throw Refusal(fmt::format("an override does not fit: {}", error.what()));
  }
}

}  // namespace kubefed::sync
