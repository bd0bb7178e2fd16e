#pragma once

#include <string>
#include <vector>

#include "federation/api/cluster.h"
#include "federation/api/kind.h"
#include "selectors/selector.h"

// Failures are thrown as std::invalid_argument, with words for the user.
namespace kubefed::sync {

struct Override {
  selectors::Selector clusters;
  std::string patch;  // JSON, with its $(cluster...) references.

  bool operator==(const Override&) const = default;
};

// An annotation in JSON or YAML.
[[nodiscard]] api::Json ParseAnnotation(std::string_view annotation,
                                        std::vector<std::string>* duplicates = nullptr);
// A cluster selector in kubectl's syntax, or as a list of requirements in JSON or YAML.
[[nodiscard]] selectors::Selector ParseSelector(std::string_view text);
// A selector inside such an annotation: a string in either syntax, or the list itself.
[[nodiscard]] selectors::Selector ReadSelector(const api::Json& selector);

[[nodiscard]] std::vector<Override> ParseOverrides(std::string_view annotation);

// Finds, when the object is written, the faults that depend on no cluster.
void CheckOverrides(const api::Kind& kind, const api::Json& object, const std::vector<Override>& overrides);

// The patches for one cluster, in order and filled in.
[[nodiscard]] std::vector<std::string> PatchesFor(const std::vector<Override>& overrides,
                                                  const api::Cluster& cluster);

[[nodiscard]] api::Json ApplyPatch(const api::Kind& kind, api::Json object, std::string_view patch);

}  // namespace kubefed::sync
