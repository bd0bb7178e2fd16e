#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "kubefed/cli/objects.h"
#include "kubefed/cli/steps.h"
#include "kubefed/commands/commands.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/membership/members.h"

namespace kubefed::cli {
namespace {

struct CredentialsOptions {
  std::string user;
  std::vector<std::string> groups;
  std::string role;
  base::Duration lifetime = std::chrono::days(90);
};

api::Json BindingFor(const CredentialsOptions& options, const std::string& ns) {
  // A user's name may hold what an object's cannot. The digest keeps such names apart.
  std::string user = options.user;
  if (std::erase_if(user, [](char letter) { return letter == '/' || letter == '%'; }) > 0)
    user += ":" + base::EncodeHex(base::Sha256(options.user)).substr(0, 8);
  api::Json binding =
      NewBinding(ns, fmt::format("kubefed:{}:{}", options.role, user), "ClusterRole", options.role,
                 api::JsonObject{{"apiGroup", kRbacGroup}, {"kind", "User"}, {"name", options.user}});
  api::Ensure(binding, {"metadata", "annotations", api::kHubOnly}) = "true";
  return binding;
}

void Grant(client::Client& hub, const CredentialsOptions& options, const std::string& ns) {
  RequireHub(hub);
  if (!hub.Find(PathOf(NewObject(kRbacVersion, "ClusterRole", "", options.role))))
    throw std::runtime_error(fmt::format(
        "there is no ClusterRole {}; the usual ones are view, edit, admin and cluster-admin", options.role));
  Put(hub, BindingFor(options, ns));
}

void PrintCredentials(Session& session, const CredentialsOptions& options) {
  const std::string context = session.HubContext();
  const std::string& ns = session.options.ns;
  client::ContextEntry entry{.endpoint = ResolveAndRenew(session, context), .ns = ns};
  const auto issue = [&] {
    const Identity identity = IdentityOf(session, context);
    const auto validity =
        auth::Validity::For(session.loop.Today(), std::chrono::ceil<std::chrono::seconds>(options.lifetime));
    const auth::KeyPair issued =
        auth::IssueClientCertificate(identity.Authority(), options.user, options.groups, validity);
    entry.name = fmt::format("{}@{}", options.user, identity.Config().name);
    // Of ours it takes only the way to the hub: no credential, and not where the authority is kept.
    entry.endpoint = {.server = entry.endpoint.server,
                      .authority = entry.endpoint.authority,
                      .certificate = issued.certificate,
                      .key = issued.key,
                      .tls_server_name = entry.endpoint.tls_server_name};
    entry.federation = {.uid = identity.Config().uid,
                        .clusters = session.Kubeconfig().FederationOf(context).clusters};
    session.progress.Done("valid until " + base::FormatTime(validity.not_after));
  };
  Steps steps{{"Issue a certificate for " + options.user, issue}};
  if (!options.role.empty())
    steps.push_back(
        {fmt::format("Grant role {} in {}", options.role, ns.empty() ? "every namespace" : "namespace " + ns),
         [&] { Grant(session.Hub(), options, ns); }});
  RunSteps(session, steps);
  const api::Json kubeconfig = client::KubeconfigOf(entry);
  if (!session.PrintAsAsked(kubeconfig)) fmt::print("{}", api::ToYaml(kubeconfig));
}

}  // namespace

Command CredentialsCommand() {
  auto options = std::make_shared<CredentialsOptions>();
  return {
      .name = "credentials",
      .summary = "Print a kubeconfig for another user of the hub",
      .details = "A certificate cannot be revoked. To end a user's access, delete their bindings.",
      .examples = {"kubefed credentials deployer --role edit -n shop > deployer.kubeconfig",
                   "kubefed credentials auditor --groups audit --lifetime 7d"},
      .options = {{"USER", &options->user, "The user's name", true},
                  {"--groups", &options->groups, "The user's groups"},
                  {"--role", &options->role,
                   "A ClusterRole to grant on the hub: in namespace -n, or else everywhere"},
                  {"--lifetime", &options->lifetime, "How long the certificate is valid"}},
      .run = [options](Session& session) { PrintCredentials(session, *options); },
  };
}

}  // namespace kubefed::cli
