#include "federation/client/credentials.h"

#include <array>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/core.h>

#include "federation/base/crypto.h"

namespace kubefed::client {
namespace {

constexpr std::array<std::pair<std::string_view, std::string Endpoint::*>, 5> kFields{{
    {api::kCredentialToken, &Endpoint::token},
    {api::kCredentialAuthority, &Endpoint::authority},
    {api::kCredentialCertificate, &Endpoint::certificate},
    {api::kCredentialKey, &Endpoint::key},
    {api::kCredentialProxy, &Endpoint::proxy_url},
}};

}  // namespace

Endpoint EndpointOf(const api::Cluster& cluster, const api::Json& secret) {
  Endpoint endpoint{.server = cluster.server,
                    .tls_server_name = cluster.tls_server_name,
                    .insecure_skip_tls_verify = cluster.insecure_skip_tls_verify};
  if (!endpoint.server.contains("://")) endpoint.server.insert(0, "https://");
  if (!endpoint.server.starts_with("https://")) throw api::BadRequest("the member's address is not https://");
  for (const auto& [key, field] : kFields) {
    auto value = base::DecodeBase64(api::StringAt(secret, {"data", key}));
    if (!value) throw api::BadRequest(fmt::format("{} in Secret {} is not base64", key, cluster.secret_name));
    endpoint.*field = std::move(*value);
  }
  // `kubectl create secret --from-file` keeps a file's last newline.
  boost::trim(endpoint.token);
  boost::trim(endpoint.proxy_url);
  if (endpoint.certificate.empty() != endpoint.key.empty() ||
      (endpoint.token.empty() && endpoint.key.empty()))
    throw api::BadRequest(fmt::format("Secret {} needs {}, or both {} and {}", cluster.secret_name,
                                      api::kCredentialToken, api::kCredentialCertificate,
                                      api::kCredentialKey));
  return endpoint;
}

api::Json CredentialsData(const Endpoint& endpoint) {
  api::JsonObject data;
  for (const auto& [key, field] : kFields)
    if (!(endpoint.*field).empty()) data[key] = base::EncodeBase64(endpoint.*field);
  return data;
}

}  // namespace kubefed::client
