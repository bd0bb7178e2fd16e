#include "federation/api/annotations.h"

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/api/json/yaml.h"
#include "selectors/syntax.h"

namespace kubefed::api {
namespace {

using Refusal = std::invalid_argument;

constexpr size_t kMaxOverrides = 1000;
constexpr size_t kMaxExpandedBytes = size_t{1} << 20U;

Override ReadOverride(const Json& item) {
  const Json* clusters = Find(item, {"clusters"});
  const Json* patch = Find(item, {"patch"});
  if (!clusters || !patch || item.get_object().size() != 2)
    throw Refusal(R"(it must have "clusters" and "patch", and nothing else)");
  if (!patch->is_structured())
    throw Refusal(R"("patch" must be an object, or a list of JSON patch operations)");
  return {.clusters = ReadSelector(*clusters), .patch = Serialize(*patch)};
}

}  // namespace

Json ParseAnnotation(std::string_view annotation, std::vector<std::string>* duplicates) {
  Json parsed;
  try {
    parsed = ParseYaml(annotation, duplicates);
  } catch (const StatusError& error) {
    throw Refusal(fmt::format("it is not valid JSON or YAML: {}", error.what()));
  }
  // It is read again at every write of the object, so aliases must not make it far larger than it looks.
  if (annotation.contains('*') && Serialize(parsed).size() > kMaxExpandedBytes)
    throw Refusal("it is longer than 1 MiB once its aliases are expanded");
  return parsed;
}

selectors::Selector ParseSelector(std::string_view text) {
  // No label's key starts like a list, a comment or a byte order mark.
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || !std::string_view("[{-#\xEF").contains(text[start]))
    return selectors::ParseClusterSelector(text);
  std::vector<std::string> duplicates;
  const Json parsed = ParseAnnotation(text, &duplicates);
  if (!duplicates.empty()) throw Refusal("a requirement has a field twice");
  return selectors::ParseClusterSelector(parsed.is_string() ? std::string(parsed.get_string())
                                                            : Serialize(parsed));
}

selectors::Selector ReadSelector(const Json& selector) {
  return selector.is_string() ? ParseSelector(selector.get_string())
                              : selectors::ParseClusterSelector(Serialize(selector));
}

std::vector<Override> ParseOverrides(std::string_view annotation) {
  const Json list = ParseAnnotation(annotation);
  if (!list.is_array()) throw Refusal(R"(it must be a list of {"clusters": SELECTOR, "patch": PATCH})");
  if (list.get_array().size() > kMaxOverrides)
    throw Refusal(fmt::format("it has more than {} overrides", kMaxOverrides));
  std::vector<Override> overrides;
  for (const Json& item : list.get_array()) {
    try {
      overrides.push_back(ReadOverride(item));
    } catch (const Refusal& error) {
      throw OverrideError(overrides.size(), error);
    }
  }
  return overrides;
}

std::invalid_argument OverrideError(size_t index, const std::exception& error) {
  return Refusal(fmt::format("override {}: {}", index + 1, error.what()));
}

}  // namespace kubefed::api
