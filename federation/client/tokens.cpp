#include "federation/client/tokens.h"

#include <algorithm>

#include "federation/base/crypto.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"

namespace kubefed::client {

base::Task<std::string> RequestToken(Transport& transport, std::string ns, std::string account) {
  api::Json body = api::JsonObject{{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}};
  api::Ensure(body, {"spec", "expirationSeconds"}) = std::chrono::seconds(kRequestedTokenLifetime).count();
  Request request{.method = "POST",
                  .target = PathOf("v1", {"serviceaccounts", ns, account}) + "/token",
                  .body = api::Serialize(body)};
  const api::Json reply = co_await Call(transport, std::move(request));
  std::string token(api::StringAt(reply, {"status", "token"}));
  if (token.empty()) throw api::BadRequest("the server sent no token");
  co_return token;
}

std::optional<TokenClaims> ClaimsOf(std::string_view token) {
  const size_t start = token.find('.') + 1;
  const auto payload = base::DecodeBase64Url(token.substr(start, token.rfind('.') - start));
  try {
    const api::Json claims = api::ParseJson(payload.value_or(""));
    const auto time_at = [&](std::string_view claim) {
      constexpr int64_t kLatest = int64_t{1} << 40U;
      return base::WallTime(
          std::chrono::seconds(std::clamp<int64_t>(api::IntAt(claims, {claim}).value_or(0), 0, kLatest)));
    };
    TokenClaims read{
        .ns = std::string(api::StringAt(claims, {"kubernetes.io", "namespace"})),
        .account = std::string(api::StringAt(claims, {"kubernetes.io", "serviceaccount", "name"})),
        .issued = time_at("iat"),
        .expires = time_at("exp")};
    if (read.ns.empty() || read.account.empty() || read.expires <= read.issued) return std::nullopt;
    return read;
  } catch (const api::StatusError&) {
    return std::nullopt;
  }
}

}  // namespace kubefed::client
