#include "kubefed/membership/join_plan.h"

#include <algorithm>
#include <array>

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/client/credentials.h"
#include "kubefed/cli/values.h"

namespace kubefed::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string client::Endpoint::*>, 4> kRouteFlags{{
    {"server-address", &client::Endpoint::server},
    {"proxy-url", &client::Endpoint::proxy_url},
    {"tls-server-name", &client::Endpoint::tls_server_name},
    {"certificate-authority", &client::Endpoint::authority},
}};

void CheckRoute(const client::Endpoint& endpoint) {
  const auto server = boost::urls::parse_absolute_uri(endpoint.server);
  if (!server || server->scheme() != "https" || server->encoded_host().empty() || server->has_userinfo())
    throw std::runtime_error(
        "the hub reaches members only at an address like https://HOST:PORT; give one as --server-address");
  const auto proxy_is = [&](std::string_view scheme) { return endpoint.proxy_url.starts_with(scheme); };
  if (!endpoint.proxy_url.empty() && !proxy_is("http://") && !proxy_is("https://") && !proxy_is("socks5://"))
    throw std::runtime_error("the proxy's URL must start with http://, https:// or socks5://");
  if (!endpoint.authority.empty() && !endpoint.authority.contains("-----BEGIN CERTIFICATE-----"))
    throw std::runtime_error("the certificate authority is not a PEM certificate");
}

void TakeCredential(const client::Endpoint& given, client::Endpoint& endpoint) {
  if (!given.headers.empty() || (given.token.empty() && given.key.empty()))
    throw std::runtime_error(
        "the hub takes a token or a client certificate, with no password or impersonation");
  endpoint.token = given.token;
  endpoint.certificate = given.certificate;
  endpoint.key = given.key;
}

std::string FirstOf(std::initializer_list<std::string_view> choices) {
  return std::string(*std::ranges::find_if_not(choices, &std::string_view::empty));
}

}  // namespace

JoinPlan PlanJoin(const JoinOptions& options, const api::Cluster& earlier, const client::Endpoint& stored,
                  const client::Endpoint& own) {
  const JoinRecord before = JoinRecord::Of(earlier);
  JoinPlan plan{
      .record = {.context = options.context, .account_namespace = before.account_namespace},
      .secret_name = FirstOf({options.secret_name, earlier.secret_name, options.name + "-credentials"}),
      .namespaces = options.namespaces.empty() ? earlier.namespaces : options.namespaces,
      .paused = before.stage == Stage::kJoined ? earlier.paused : before.was_paused};
  for (const auto& [flag, field] : kRouteFlags) {
    const std::string& given = options.route.*field;
    const bool kept = std::ranges::count(before.route_flags, flag) > 0;
    if (!given.empty()) {
      plan.endpoint.*field = given == "none" ? "" : given;
    } else {
      plan.endpoint.*field = kept ? stored.*field : own.*field;
    }
    if (kept || !given.empty()) plan.record.route_flags.emplace_back(flag);
  }
  plan.endpoint.insecure_skip_tls_verify = own.insecure_skip_tls_verify && plan.endpoint.authority.empty();
  CheckRoute(plan.endpoint);

  if (!options.credentials_kubeconfig.empty()) {
    TakeCredential(own, plan.endpoint);
    return plan;
  }
  plan.record.account_namespace =
      FirstOf({before.account_namespace, options.system_namespace, api::kSystemNamespace});
  if (!options.system_namespace.empty() && options.system_namespace != plan.record.account_namespace)
    throw std::runtime_error(fmt::format("the hub's account is in namespace {}; to move it, unjoin first",
                                         before.account_namespace));
  return plan;
}

api::Json CredentialsFor(const JoinOptions& options, const JoinPlan& plan) {
  api::Json secret = CredentialsObject(plan.secret_name);
  api::Ensure(secret, {"metadata", "labels", api::kCredentialsLabel}) = options.name;
  if (options.credentials_kubeconfig.empty())
    api::Ensure(secret, {"metadata", "annotations", api::kRenewToken}) = "true";
  api::Ensure(secret, {"data"}) = client::CredentialsData(plan.endpoint);
  return secret;
}

api::Json ClusterFor(const JoinOptions& options, const JoinPlan& plan, std::string_view cluster_id,
                     bool exists) {
  api::Json cluster = ClusterObject(options.name);
  const auto set = [&](api::JsonPath path, bool present, const api::Json& value) {
    if (present || exists) api::Ensure(cluster, path) = present ? value : api::Json();
  };
  for (const auto& [key, value] : ParseLabels(options.labels))
    api::Ensure(cluster, {"metadata", "labels", key}) = value;
  plan.record.WriteTo(cluster);
  set({"metadata", "annotations", api::kLeaving}, false, {});
  set({"metadata", "annotations", api::kConfirmRemovals}, options.confirm_removals > 0,
      api::Json(std::to_string(options.confirm_removals)));

  const client::Endpoint& endpoint = plan.endpoint;
  api::Ensure(cluster, {"spec", "serverAddressByClientCIDRs"})
      .emplace_array()
      .push_back(api::JsonObject{{"clientCIDR", "0.0.0.0/0"}, {"serverAddress", endpoint.server}});
  api::Ensure(cluster, {"spec", "secretRef", "name"}) = plan.secret_name;
  api::Ensure(cluster, {"spec", "clusterID"}) = cluster_id;
  set({"spec", "tlsServerName"}, !endpoint.tls_server_name.empty(), api::Json(endpoint.tls_server_name));
  set({"spec", "insecureSkipTLSVerify"}, endpoint.insecure_skip_tls_verify, true);
  set({"spec", "namespaces"}, !plan.namespaces.empty(), api::ToJson(plan.namespaces));
  set({"spec", "paused"}, plan.paused, true);
  return cluster;
}

}  // namespace kubefed::cli
