#pragma once

#include <string_view>

namespace kubefed::sync {

// Whether the key is under one of our two prefixes.
[[nodiscard]] bool IsFederationKey(std::string_view key);

}  // namespace kubefed::sync
