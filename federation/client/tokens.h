#pragma once

#include <optional>
#include <string>

#include "federation/client/transport.h"

// Service-account tokens.
namespace kubefed::client {

inline constexpr std::chrono::days kRequestedTokenLifetime{365};

// The server may give a shorter life. Throws api::StatusError.
base::Task<std::string> RequestToken(Transport& transport, std::string ns, std::string account);

struct TokenClaims {
  std::string ns;
  std::string account;
  base::WallTime issued;
  base::WallTime expires;
};
// What a token says of itself, unverified. None unless it is an account's, and expires.
[[nodiscard]] std::optional<TokenClaims> ClaimsOf(std::string_view token);

}  // namespace kubefed::client
