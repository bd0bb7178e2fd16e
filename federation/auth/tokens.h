#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "federation/base/timestamp.h"

// Service-account tokens: JWTs signed with HMAC-SHA256, which only the hub can verify.
namespace kubefed::auth {

// The hub accepts only tokens that name it among their audiences.
inline constexpr std::string_view kHubAudience = "kubefed";

struct TokenClaims {
  std::string ns;
  std::string name;
  std::string uid;
  std::vector<std::string> audiences;
  base::WallTime expires;
};

[[nodiscard]] std::string SignToken(std::string_view key, const TokenClaims& claims);
// None unless this key signed it, for the hub, and it has not expired. The account may be gone.
[[nodiscard]] std::optional<TokenClaims> VerifyToken(std::string_view key, std::string_view token,
                                                     base::WallTime now);

}  // namespace kubefed::auth
