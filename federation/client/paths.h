#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "federation/api/schema/object.h"

namespace kubefed::client {

// Percent-encodes all but letters, digits and "-._~".
[[nodiscard]] std::string EscapeSegment(std::string_view text);
// "/api/v1" or "/apis/apps/v1".
[[nodiscard]] std::string VersionPath(std::string_view api_version);
// The path of an object, or of its collection if the key has no name. Names are escaped.
[[nodiscard]] std::string PathOf(std::string_view api_version, const api::Key& key);
// Appends escaped parameters, but for those with no value.
[[nodiscard]] std::string WithQuery(
    std::string target, std::initializer_list<std::pair<std::string_view, std::string_view>> parameters);

}  // namespace kubefed::client
