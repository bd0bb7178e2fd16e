#include "sync/overrides.h"

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/api/patch.h"
#include "federation/api/status.h"
#include "federation/api/yaml.h"
#include "selectors/syntax.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

constexpr size_t kMaxOverrides = 1000;
constexpr size_t kMaxExpandedBytes = size_t{1} << 20U;

// Names and label values need no escaping, so they can go into the JSON text. With no cluster, it checks the
// references and fills in a stand-in.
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

Override ReadOverride(const api::Json& item) {
  const api::Json* clusters = api::Find(item, {"clusters"});
  const api::Json* patch = api::Find(item, {"patch"});
  if (!clusters || !patch || item.get_object().size() != 2)
    throw Refusal(R"(it must have "clusters" and "patch", and nothing else)");
  if (!patch->is_structured())
    throw Refusal(R"("patch" must be an object, or a list of JSON patch operations)");
  return {.clusters = ReadSelector(*clusters), .patch = api::Serialize(*patch)};
}

Refusal Numbered(size_t index, const std::exception& error) {
  return Refusal(fmt::format("override {}: {}", index + 1, error.what()));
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

api::Json ParseAnnotation(std::string_view annotation, std::vector<std::string>* duplicates) {
  api::Json parsed;
  try {
    parsed = api::ParseYaml(annotation, duplicates);
  } catch (const api::StatusError& error) {
    throw Refusal(fmt::format("it is not valid JSON or YAML: {}", error.what()));
  }
  // It is read again at every write of the object, so aliases must not make it far larger than it looks.
  if (annotation.contains('*') && api::Serialize(parsed).size() > kMaxExpandedBytes)
    throw Refusal("it is longer than 1 MiB once its aliases are expanded");
  return parsed;
}

selectors::Selector ParseSelector(std::string_view text) {
  // No label's key starts like a list, a comment or a byte order mark.
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || !std::string_view("[{-#\xEF").contains(text[start]))
    return selectors::ParseClusterSelector(text);
  std::vector<std::string> duplicates;
  const api::Json parsed = ParseAnnotation(text, &duplicates);
  if (!duplicates.empty()) throw Refusal("a requirement has a field twice");
  return selectors::ParseClusterSelector(parsed.is_string() ? std::string(parsed.get_string())
                                                            : api::Serialize(parsed));
}

selectors::Selector ReadSelector(const api::Json& selector) {
  return selector.is_string() ? ParseSelector(selector.get_string())
                              : selectors::ParseClusterSelector(api::Serialize(selector));
}

std::vector<Override> ParseOverrides(std::string_view annotation) {
  const api::Json list = ParseAnnotation(annotation);
  if (!list.is_array()) throw Refusal(R"(it must be a list of {"clusters": SELECTOR, "patch": PATCH})");
  if (list.get_array().size() > kMaxOverrides)
    throw Refusal(fmt::format("it has more than {} overrides", kMaxOverrides));
  std::vector<Override> overrides;
  for (const api::Json& item : list.get_array()) {
    try {
      overrides.push_back(ReadOverride(item));
    } catch (const Refusal& error) {
      throw Numbered(overrides.size(), error);
    }
  }
  return overrides;
}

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
      if (!may_yet_fit) throw Numbered(i, error);
    } catch (const Refusal& error) {
      throw Numbered(i, error);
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
