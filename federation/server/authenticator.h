#pragma once

#include <optional>
#include <string>

#include "federation/registry/registry.h"
#include "federation/server/http/http.h"
#include "federation/server/http/route.h"

namespace kubefed::server {

// Who callers are: their tokens, whom they act as, and what they ask about themselves.
class Authenticator {
 public:
  Authenticator(const registry::Registry& registry, const base::Clock& clock, std::string token_signing_key)
      : registry_(registry), clock_(clock), signing_key_(std::move(token_signing_key)) {}

  // Whose credential the request carries. A token ends with its service account.
  [[nodiscard]] std::optional<auth::User> Authenticate(const Request& request) const;
  // Whom the request acts as. Throws a 401 or a 403.
  [[nodiscard]] auth::User Actor(const Request& request) const;

  // The reply to a TokenRequest for this service account.
  [[nodiscard]] api::Json IssueToken(const api::Key& account, const api::Json& request) const;

  [[nodiscard]] static bool IsSelfReview(const Route& route);
  [[nodiscard]] api::Json Review(const Route& route, const auth::User& user, const api::Json& review) const;

 private:
  const registry::Registry& registry_;
  const base::Clock& clock_;
  std::string signing_key_;
};

}  // namespace kubefed::server
