#include "sync/overrides.h"

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/api/patch.h"
#include "federation/api/status.h"
#include "selectors/syntax.h"

namespace kubefed::sync {
namespace {

using Refusal = std::invalid_argument;

constexpr size_t kMaxOverrides = 1000;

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

api::Json Patched(const api::Kind& kind, const api::Json& object, const api::Json& patch) {
  api::Json result;
  if (patch.is_array()) {
    result = api::JsonPatch(object, patch);
  } else {
    result = kind.custom ? api::MergePatch(object, patch) : api::StrategicMergePatch(kind, object, patch);
  }
  const auto changes = [&](api::JsonPath path) {
    return api::StringAt(result, path) != api::StringAt(object, path);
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

api::Json ParseAnnotation(std::string_view annotation) {
  try {
    return api::ParseJson(annotation);
  } catch (const api::StatusError& error) {
    throw Refusal(error.what());
  }
}

selectors::Selector ReadSelector(const api::Json& selector) {
  return selectors::ParseClusterSelector(selector.is_string() ? std::string(selector.get_string())
                                                              : api::Serialize(selector));
}

std::vector<Override> ParseOverrides(std::string_view annotation) {
  const api::Json list = ParseAnnotation(annotation);
  if (!list.is_array()) throw Refusal(R"(it must be a JSON list of {"clusters": SELECTOR, "patch": PATCH})");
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
  for (size_t i = 0; i < overrides.size(); ++i) {
    try {
      (void)Patched(kind, object, api::ParseJson(FillIn(overrides[i].patch, nullptr)));
    } catch (const api::StatusError& error) {
      // A well-formed JSON patch may count on an earlier override, or on what is filled in.
      const std::string& patch = overrides[i].patch;
      const bool may_yet_fit = patch.starts_with('[') && error.status.code != 400 &&
                               (i > 0 || patch.find("$(cluster.") != std::string::npos);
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

api::Json ApplyPatch(const api::Kind& kind, const api::Json& object, std::string_view patch) {
  try {
    return Patched(kind, object, api::ParseJson(patch));
  } catch (const api::StatusError& error) {
    throw Refusal(fmt::format("an override does not fit: {}", error.what()));
  }
}

}  // namespace kubefed::sync
