#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kubefed::base {

[[nodiscard]] std::string EncodeBase64(std::string_view bytes);
// Padded standard base64. Line breaks are skipped, as Kubernetes does.
[[nodiscard]] std::optional<std::string> DecodeBase64(std::string_view text);
// The alphabet for URLs, without padding.
[[nodiscard]] std::string EncodeBase64Url(std::string_view bytes);
[[nodiscard]] std::optional<std::string> DecodeBase64Url(std::string_view text);
[[nodiscard]] std::string EncodeHex(std::string_view bytes);

[[nodiscard]] std::string Sha256(std::string_view bytes);
[[nodiscard]] std::string HmacSha256(std::string_view key, std::string_view bytes);
[[nodiscard]] std::string RandomBytes(size_t count);
[[nodiscard]] std::string RandomUuid();

}  // namespace kubefed::base
