#include "federation/auth/tokens.h"

#include <algorithm>

#include <openssl/crypto.h>

#include "federation/api/json/reflect.h"
#include "federation/auth/user.h"
#include "federation/base/crypto.h"

namespace kubefed::auth {
namespace {

// The header is never read back, so a token cannot choose its own algorithm.
std::string Signed(std::string_view key, std::string_view encoded_claims) {
  const std::string text =
      base::EncodeBase64Url(R"({"alg":"HS256","typ":"JWT"})").append(".").append(encoded_claims);
  return text + "." + base::EncodeBase64Url(base::HmacSha256(key, text));
}

}  // namespace

std::string SignToken(std::string_view key, const TokenClaims& claims) {
  const api::JsonObject account = {{"name", claims.name}, {"uid", claims.uid}};
  const api::Json payload = api::JsonObject{
      {"iss", kHubAudience},
      {"sub", ServiceAccountUser(claims.ns, claims.name).name},
      {"aud", api::ToJson(claims.audiences)},
      {"exp", claims.expires.time_since_epoch().count()},
      {"kubernetes.io", api::JsonObject{{"namespace", claims.ns}, {"serviceaccount", account}}}};
  return Signed(key, base::EncodeBase64Url(api::Serialize(payload)));
}

std::optional<TokenClaims> VerifyToken(std::string_view key, std::string_view token, base::WallTime now) {
  if (key.empty() || std::ranges::count(token, '.') != 2) return std::nullopt;
  const size_t start = token.find('.') + 1;
  const std::string_view encoded = token.substr(start, token.rfind('.') - start);
  const std::string expected = Signed(key, encoded);
  if (expected.size() != token.size() || CRYPTO_memcmp(expected.data(), token.data(), token.size()) != 0)
    return std::nullopt;

  const api::Json payload = api::ParseJson(base::DecodeBase64Url(encoded).value());
  TokenClaims claims = {
      .ns = std::string(api::StringAt(payload, {"kubernetes.io", "namespace"})),
      .name = std::string(api::StringAt(payload, {"kubernetes.io", "serviceaccount", "name"})),
      .uid = std::string(api::StringAt(payload, {"kubernetes.io", "serviceaccount", "uid"})),
      .audiences = api::FromJson<std::vector<std::string>>(api::ArrayAt(payload, {"aud"})),
      .expires = base::WallTime(std::chrono::seconds(api::IntAt(payload, {"exp"}).value_or(0)))};
  if (now >= claims.expires || std::ranges::count(claims.audiences, kHubAudience) == 0) return std::nullopt;
  return claims;
}

}  // namespace kubefed::auth
