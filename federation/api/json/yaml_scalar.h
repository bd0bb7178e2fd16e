#pragma once

#include <string_view>

#include "federation/api/json/json.h"

namespace kubefed::api {

// What an unquoted scalar means to kubectl: YAML 1.1, with Go's integer literals. `.inf` and `.nan` give
// doubles that JSON cannot hold.
[[nodiscard]] Json ResolvePlainScalar(std::string_view text);

}  // namespace kubefed::api
