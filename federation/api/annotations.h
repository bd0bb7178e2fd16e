#pragma once

#include <stdexcept>

#include "federation/api/json/json.h"
#include "selectors/selector.h"

namespace kubefed::api {

// Parses the values of the federation's annotations. Failures are thrown as std::invalid_argument, with words
// for the user.

struct Override {
  selectors::Selector clusters;
  std::string patch;  // JSON, with its $(cluster...) references.

  bool operator==(const Override&) const = default;
};

// An annotation in JSON or YAML.
[[nodiscard]] Json ParseAnnotation(std::string_view annotation,
                                   std::vector<std::string>* duplicates = nullptr);
// A cluster selector in kubectl's syntax, or as a list of requirements in JSON or YAML.
[[nodiscard]] selectors::Selector ParseSelector(std::string_view text);
// A selector inside such an annotation: a string in either syntax, or the list itself.
[[nodiscard]] selectors::Selector ReadSelector(const Json& selector);

[[nodiscard]] std::vector<Override> ParseOverrides(std::string_view annotation);
// The error, with the number of the override that it is about.
[[nodiscard]] std::invalid_argument OverrideError(size_t index, const std::exception& error);

}  // namespace kubefed::api
