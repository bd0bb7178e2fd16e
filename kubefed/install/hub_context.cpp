#include "kubefed/install/hub_context.h"

#include <fmt/core.h>

#include "federation/base/crypto.h"
#include "kubefed/install/host_cluster.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kScope = "/clusters/";

}  // namespace

client::Endpoint Scoped(client::Endpoint endpoint, std::string_view selector) {
  endpoint = Unscoped(std::move(endpoint));
  endpoint.server.append(kScope).append(base::EncodeBase64Url(selector));
  return endpoint;
}

client::Endpoint Unscoped(client::Endpoint endpoint) {
  std::string& server = endpoint.server;
  while (server.ends_with('/')) server.pop_back();
  const std::string_view before_last = std::string_view(server).substr(0, server.rfind('/') + 1);
  if (before_last.ends_with(kScope)) server.resize(before_last.size() - kScope.size());
  return endpoint;
}

client::Endpoint AdminEndpoint(const Identity& identity, const Address& address, base::WallTime now) {
  const auth::KeyPair authority = identity.Authority();
  const auth::KeyPair admin = auth::IssueClientCertificate(authority, "admin", {"system:masters"},
                                                           identity.Config().CertificateValidity(now));
  return {.server = address.Url(),
          .authority = authority.certificate,
          .certificate = admin.certificate,
          .key = admin.key};
}

Identity IdentityOf(Session& session, const std::string& context) {
  const client::FederationMark mark = session.Kubeconfig().FederationOf(context);
  if (mark.data_dir.empty() && mark.host_context.empty())
    throw std::runtime_error(
        fmt::format("context {} has no access to the federation's authority; use the one "
                    "that `kubefed init` made",
                    context));
  Identity identity =
      mark.data_dir.empty() ? ReadHostedIdentity(session, mark) : DataFolder(mark.data_dir).Read();
  if (identity.Config().uid != mark.uid)
    throw std::runtime_error(
        fmt::format("the federation of context {} has been replaced by another", context));
  return identity;
}

client::Endpoint ResolveAndRenew(Session& session, const std::string& context) {
  client::Endpoint endpoint = session.Kubeconfig().Resolve(context);
  const client::FederationMark mark = session.Kubeconfig().FederationOf(context);
  if (mark.uid.empty() || endpoint.certificate.empty()) return endpoint;
  const auth::Validity validity = auth::ValidityOf(endpoint.certificate);
  const base::WallTime now = session.loop.Today();
  if (now < validity.RenewAt()) return endpoint;
  try {
    const Identity identity = IdentityOf(session, context);
    const auth::KeyPair renewed = auth::RenewClientCertificate(identity.Authority(), endpoint.certificate,
                                                               identity.Config().CertificateValidity(now));
    endpoint.certificate = renewed.certificate;
    endpoint.key = renewed.key;
    session.Kubeconfig().SetCertificate(context, renewed.certificate, renewed.key);
    session.progress.Note(fmt::format("Renewed the certificate of context {}.", context));
  } catch (const std::runtime_error& error) {
    session.progress.Warn(
        fmt::format("the certificate of context {} is valid until {}, and was not renewed: {}", context,
                    base::FormatTime(validity.not_after), error.what()));
  }
  return endpoint;
}

void CheckContextIsFree(Session& session, const std::string& name, std::string_view federation_uid) {
  const client::Kubeconfig& config = session.Kubeconfig();
  if (!config.Uses(name) || (!federation_uid.empty() && config.FederationOf(name).uid == federation_uid))
    return;
  throw std::runtime_error(
      fmt::format("the kubeconfig already has a context, cluster or user named {}; choose another name or "
                  "--kubeconfig, or {}",
                  name,
                  config.FederationOf(name).uid.empty() ? "rename that entry"
                                                        : "remove that federation with `kubefed destroy`"));
}

void PutContext(Session& session, const std::string& name, client::Endpoint endpoint,
                client::FederationMark mark) {
  client::Kubeconfig& config = session.Kubeconfig();
  config.Put({.name = name,
              .endpoint = std::move(endpoint),
              .ns = config.NamespaceOf(name),
              .federation = std::move(mark)});
}

}  // namespace kubefed::cli
