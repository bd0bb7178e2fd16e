#include <algorithm>

#include <fmt/core.h>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/base/files.h"
#include "federation/client/paths.h"
#include "kubefed/cli/objects.h"
#include "kubefed/cli/steps.h"
#include "kubefed/cli/values.h"
#include "kubefed/commands/commands.h"
#include "kubefed/commands/unjoin.h"
#include "kubefed/membership/account.h"
#include "kubefed/membership/join_plan.h"
#include "selectors/syntax.h"
#include "sync/connection/token_renewal.h"

namespace kubefed::cli {
namespace {

class Join {
 public:
  Join(Session& session, JoinOptions options) : session_(session), options_(std::move(options)) {}

  void Run() {
    CheckFlags();
    RunSteps(session_, {{"Check the hub", [&] { CheckHub(); }},
                        {"Check cluster " + options_.name, [&] { CheckMember(); }}});
    RunSteps(session_, Changes(), options_.dry_run);
    if (session_.options.output.empty()) return;
    std::ignore = session_.PrintAsAsked(
        options_.dry_run ? Cluster(false) : session_.Hub().Get(PathOf(ClusterObject(options_.name))));
  }

 private:
  [[nodiscard]] bool MakesAccount() const { return options_.credentials_kubeconfig.empty(); }
  [[nodiscard]] bool Exists() const { return !earlier_.name.empty(); }
  [[nodiscard]] api::Json Cluster(bool exists) const {
    return ClusterFor(options_, plan_, cluster_id_, exists);
  }

  void CheckFlags() {
    CheckDnsLabel("a member's name", options_.name);
    std::ignore = ParseLabels(options_.labels);
    for (const std::string& ns : options_.namespaces) CheckDnsLabel("a namespace", ns);
    if (!options_.system_namespace.empty()) CheckDnsLabel("a namespace", options_.system_namespace);
    if (!options_.secret_name.empty() && !selectors::IsDnsSubdomain(options_.secret_name))
      throw std::runtime_error(fmt::format("\"{}\" cannot be a Secret's name", options_.secret_name));
    std::string& authority = options_.route.authority;
    if (!authority.empty() && authority != "none") authority = base::ReadFile(authority);
  }

  void CheckHub() {
    client::Client& hub = session_.Hub();
    members_ = ListMembers(hub);
    if (const auto found = std::ranges::find(members_, options_.name, &api::Cluster::name);
        found != members_.end())
      earlier_ = *found;
    if (!May(hub, {"*", "*", "*"}))
      throw std::runtime_error("only an administrator of the hub may join members");
  }

  client::Endpoint ResolveContext() {
    const client::Kubeconfig config =
        MakesAccount() ? session_.Kubeconfig() : client::Kubeconfig::Load(options_.credentials_kubeconfig);
    std::string& context = options_.context;
    if (context.empty() && config.Has(JoinRecord::Of(earlier_).context))
      context = JoinRecord::Of(earlier_).context;
    if (context.empty())
      context = MakesAccount() || config.Has(options_.name) ? options_.name : config.CurrentContext();
    if (!MakesAccount() && config.NeedsPlugin(context))
      throw std::runtime_error(
          fmt::format("context {} needs an exec plugin, which the hub never runs", context));
    return config.Resolve(context);
  }

  // What is left of the hub's route, even if its Secret is lost.
  client::Endpoint StoredRoute(const client::Endpoint& own) {
    try {
      return StoredEndpoint(session_.Hub(), earlier_);
    } catch (const api::StatusError& error) {
      if (error.status.code != 400 && error.status.code != 404) throw;
      return {
          .server = earlier_.server, .authority = own.authority, .tls_server_name = earlier_.tls_server_name};
    }
  }

  void CheckMember() {
    Explaining("cannot reach the cluster", "give a context that kubectl can use as --cluster-context", [&] {
      member_.emplace(session_.Connect(ResolveContext()));
      cluster_id_ = ClusterIdOf(*member_);
    });
    const client::Endpoint& own = member_->Target();
    Explaining("cannot join context " + options_.context,
               "check the names, or `kubefed unjoin` that member first",
               [&] { CheckIdentity(members_, options_.name, cluster_id_); });
    if (member_->Find(client::VersionPath(api::kFederationVersion)))
      throw std::runtime_error(fmt::format("context {} leads to a hub, not to a cluster", options_.context));

    plan_ = PlanJoin(options_, earlier_, StoredRoute(own), own);
    account_ = Account::Of(session_.Hub(), plan_.record.account_namespace);
    CheckRegistration();
    if (plan_.endpoint.insecure_skip_tls_verify)
      session_.progress.Warn(
          "the context has insecure-skip-tls-verify, so the hub will not verify this member either");
    if (!MakesAccount()) return;
    for (const std::string& ns : plan_.namespaces)
      if (!member_->Find(PathOf(NamespaceObject(ns))))
        throw std::runtime_error(fmt::format("the cluster has no namespace {}; create it first", ns));
    Explaining("cannot make the hub's account", "use an administrator's context, or --credentials-kubeconfig",
               [&] { CheckMayGrant(*member_, account_, plan_.namespaces); });
  }

  void CheckRegistration() {
    const auto secret = session_.Hub().Find(PathOf(CredentialsObject(plan_.secret_name)));
    if (secret && plan_.secret_name != earlier_.secret_name &&
        !Label{std::string(api::kCredentialsLabel), options_.name}.IsOn(*secret))
      throw std::runtime_error(
          fmt::format("the hub already has {}; choose another --secret-name", TitleOf(*secret)));
    Register("?dryRun=All");
  }

  Steps Changes() {
    Steps steps;
    if (earlier_.Is(api::kJoinedCondition))
      steps.push_back({"Have the hub count what it owes " + options_.name, [this] { AskForRecount(); }});
    if (MakesAccount()) {
      Append(steps, {
                        {"Create namespace " + account_.ns,
                         [this] { EnsureNamespace(session_, *member_, account_.ns); }},
                        {fmt::format("Create account {} and its rights", account_.Name()),
                         [this] { Grant(*member_, account_, plan_.namespaces); }},
                        {"Get a token, and try it", [this] { GetToken(); }},
                    });
    }
    Append(steps, {
                      {"Store the credentials in the hub",
                       [this] { Put(session_.Hub(), CredentialsFor(options_, plan_)); }},
                      {"Register Cluster " + options_.name, [this] { Register(""); }},
                      {fmt::format("Wait until {} is ready", options_.name), [this] { WaitUntilJoined(); }},
                  });
    return steps;
  }

  void WarnOfShortToken() {
    const std::optional<client::TokenClaims> claims = client::ClaimsOf(plan_.endpoint.token);
    if (!claims || claims->expires - claims->issued >= client::kRequestedTokenLifetime - std::chrono::days(1))
      return;
    const auto lifetime = claims->expires - claims->issued;
    const auto margin = std::chrono::floor<std::chrono::minutes>(
        claims->expires - std::max(claims->issued, sync::RenewalTime(*claims)));
    session_.progress.Warn(
        fmt::format("the member caps its tokens at {}. The hub renews this one, but if the hub is down for "
                    "more than {}, join again",
                    FormatDuration(lifetime), FormatDuration(margin)));
  }

  void GetToken() {
    plan_.endpoint.token = IssueToken(session_, *member_, account_);
    WarnOfShortToken();
    const client::Endpoint& own = member_->Target();
    if (plan_.endpoint.server != own.server)
      return session_.progress.Done("left to the hub, which has its own address");
    client::Endpoint trial = own;
    trial.token = plan_.endpoint.token;
    trial.certificate = trial.key = {};
    trial.headers.clear();
    client::Client as_hub = session_.Connect(trial);
    Explaining(
        "the token does not work at " + own.server,
        "if that is a gateway with its own sign-in, give --server-address or --credentials-kubeconfig", [&] {
          session_.WaitFor([&]() -> std::optional<std::string> {
            const client::Response reply = as_hub.Send({.target = PathOf(NamespaceObject("kube-system"))});
            if (reply.code == 403) return "its rights are not in effect: " + reply.Failure().message;
            if (!reply.Ok()) throw api::StatusError(reply.Failure());
            return std::nullopt;
          });
        });
  }

  void Register(const std::string& query) {
    const api::Json cluster = Cluster(Exists());
    if (Exists()) {
      session_.Hub().MergePatch(PathOf(cluster) + query, cluster);
    } else {
      session_.Hub().Create(CollectionOf(cluster) + query, cluster);
    }
  }

  // A member that the hub could not reach may be owed many deletes. Without the Joined condition, the hub
  // writes nothing there until it has counted them. An earlier confirmation must not pass for a new one.
  void AskForRecount() {
    api::Json patch;
    api::Ensure(patch, {"metadata", "annotations", api::kConfirmRemovals}) = nullptr;
    session_.Hub().MergePatch(PathOf(ClusterObject(options_.name)), patch);
    RemoveConditions(
        [](const api::ClusterCondition& condition) { return condition.type == api::kJoinedCondition; });
  }

  // What the hub said of the earlier address and credentials must not pass for its word on the new ones.
  void ForgetOldConditions() {
    RemoveConditions([](const api::ClusterCondition& condition) {
      return condition.type != api::kJoinedCondition || condition.status != "True";
    });
  }

  void RemoveConditions(bool (*unwanted)(const api::ClusterCondition&)) {
    std::vector<api::ClusterCondition> conditions = GetMember(session_.Hub(), options_.name).conditions;
    std::erase_if(conditions, unwanted);
    api::Json patch;
    api::Ensure(patch, {"status", "conditions"}) = api::ToJson(conditions);
    session_.Hub().MergePatch(PathOf(ClusterObject(options_.name)) + "/status", patch);
  }

  void WaitUntilJoined() {
    if (plan_.paused) return session_.progress.Done("it stays paused until `kubefed resume`");
    if (Exists()) ForgetOldConditions();
    std::optional<std::string> refusal;
    Explaining("the hub cannot use the member",
               "if the hub needs another route, run this again with --server-address or --proxy-url; "
               "`kubefed unjoin` undoes the join",
               [&] {
                 session_.WaitFor([&]() -> std::optional<std::string> {
                   const api::Cluster cluster = GetMember(session_.Hub(), options_.name);
                   const api::ClusterCondition* joined = cluster.Condition(api::kJoinedCondition);
                   if (joined && joined->reason == "TooManyRemovals") refusal = joined->message;
                   if (cluster.IsSuperseded()) refusal = WhyNot(cluster, api::kReadyCondition);
                   if (refusal) return std::nullopt;
                   return WhyNot(cluster, cluster.Is(api::kReadyCondition) ? api::kJoinedCondition
                                                                           : api::kReadyCondition);
                 });
               });
    if (!refusal) return;
    session_.progress.Failed();
    if (!Exists() && !GetMember(session_.Hub(), options_.name).IsSuperseded()) {
      session_.progress.Note("Undoing the join.");
      Unjoin(session_, session_.Hub(), {.name = options_.name});
    }
    throw std::runtime_error(*refusal);
  }

  Session& session_;
  JoinOptions options_;
  std::vector<api::Cluster> members_;
  api::Cluster earlier_;
  std::optional<client::Client> member_;
  std::string cluster_id_;
  JoinPlan plan_;
  Account account_;
};

}  // namespace

Command JoinCommand() {
  auto options = std::make_shared<JoinOptions>();
  client::Endpoint& route = options->route;
  return {
      .name = "join",
      .summary = "Make a cluster a member",
      .details =
          "It gives the hub its own account in the cluster, registers it, and waits until it is ready.\n"
          "Running it again finishes an interrupted join, repairs the credentials, and keeps the labels.",
      .examples = {"kubefed join oslo --labels region=eu,tier=gold",
                   "kubefed join lima --cluster-context admin@lima --server-address https://10.4.0.1:6443 "
                   "--proxy-url none",
                   "kubefed join partner --namespaces shop,billing"},
      .options = {{"NAME", &options->name, "The member's name", true},
                  {"--cluster-context", &options->context, "The cluster's kubeconfig context (default NAME)"},
                  {"--labels", &options->labels, "key=value,... for selectors to match"},
                  {"--namespaces", &options->namespaces, "Give the hub rights in these namespaces only"},
                  {"--server-address", &route.server, "The URL for the hub to use, if not the context's"},
                  {"--proxy-url", &route.proxy_url, "The proxy for the hub to use, or none"},
                  {"--tls-server-name", &route.tls_server_name, "The name for the hub to verify, or none"},
                  {"--certificate-authority", &route.authority,
                   "A PEM file of roots for the hub to trust, or none for the system's"},
                  {"--credentials-kubeconfig", &options->credentials_kubeconfig,
                   "Give the hub this file's credential, and make no account"},
                  {"--secret-name", &options->secret_name,
                   "The credentials' Secret in the hub (default NAME-credentials)"},
                  SystemNamespaceFlag(options->system_namespace),
                  {"--confirm-removals", &options->confirm_removals,
                   "Let a returning member lose this many copies"},
                  IgnoredHostFlag(),
                  DryRunFlag(options->dry_run)},
      .run = [options](Session& session) { Join(session, *options).Run(); },
  };
}

}  // namespace kubefed::cli
