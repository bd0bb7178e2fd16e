#pragma once

#include <string_view>

// Kubernetes' rules for names and labels.
namespace kubefed::selectors {

// RFC 1123: at most 63 of a-z, 0-9 and '-', with no '-' at either end.
[[nodiscard]] bool IsDnsLabel(std::string_view text);
// At most 253 characters of such parts, of any length, joined by dots.
[[nodiscard]] bool IsDnsSubdomain(std::string_view text);
// `name` or `prefix/name`.
[[nodiscard]] bool IsLabelKey(std::string_view text);
[[nodiscard]] bool IsLabelValue(std::string_view text);

}  // namespace kubefed::selectors
