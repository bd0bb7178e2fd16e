#pragma once

#include <string_view>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::server {

// What a printer column's path selects. It knows `.a`, `.a\.b`, `['a']`, `[0]`, `[-1]`, `[*]`, and filters
// such as `[?(@.type=="Ready")]` with == or !=. Any other path selects nothing.
[[nodiscard]] std::vector<const api::Json*> SelectPath(const api::Json& root, std::string_view path);

}  // namespace kubefed::server
