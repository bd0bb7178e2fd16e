#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::api {

// The parsers read YAML or JSON as kubectl does. They throw BadRequest, which gives the line and never
// quotes the text.

// Null if there is no document; an error if there are several. `duplicates` is as in ParseJson.
[[nodiscard]] Json ParseYaml(std::string_view text, std::vector<std::string>* duplicates = nullptr);
// Leaves out empty documents.
[[nodiscard]] std::vector<Json> ParseYamlDocuments(std::string_view text);

// Block style with keys in order, as `kubectl get -o yaml` prints.
[[nodiscard]] std::string ToYaml(const Json& value);

}  // namespace kubefed::api
