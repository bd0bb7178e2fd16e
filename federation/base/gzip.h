#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kubefed::base {

// None unless it is whole, and expands to at most `max_bytes`.
[[nodiscard]] std::optional<std::string> Gunzip(std::string_view bytes, size_t max_bytes);

}  // namespace kubefed::base
