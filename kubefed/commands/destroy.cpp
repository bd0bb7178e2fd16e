#include <algorithm>

#include <fmt/format.h>

#include "kubefed/cli/objects.h"
#include "kubefed/commands/commands.h"
#include "kubefed/commands/unjoin.h"
#include "kubefed/install/host_cluster.h"
#include "kubefed/install/local_hub.h"
#include "kubefed/membership/members.h"
#include "sync/dns/report.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kForceAdvice = "--force goes on, and leaves the hub's accounts in them";

struct DestroyOptions {
  std::string name;
  std::string data_dir;
  std::string host_context;
  std::string host_namespace;
  bool keep_members = false;
  bool force = false;
  bool dry_run = false;
};

// An interrupted init may have left no context, so the flags and the default folder count too.
client::FederationMark Locate(Session& session, const DestroyOptions& options) {
  const std::string& name = options.name.empty() ? session.options.context : options.name;
  if (!options.data_dir.empty()) return {.data_dir = DataFolder(options.data_dir).Path()};
  if (name.empty())
    throw std::runtime_error(
        "destroy deletes a federation for good, so it must be named: kubefed destroy NAME");
  if (!options.host_context.empty()) return HostMark(name, options.host_context, options.host_namespace);
  client::FederationMark mark = session.Kubeconfig().FederationOf(name);
  if (!mark.clusters.empty())
    throw std::runtime_error(name + " is a scoped context; name the federation itself");
  if (!mark.data_dir.empty() || !mark.host_context.empty()) return mark;
  if (session.Kubeconfig().Has(name))
    throw std::runtime_error(fmt::format(
        "`kubefed init` did not make context {}; give --data-dir or --host-cluster-context", name));
  CheckDnsLabel("a federation's name", name);
  return {.data_dir = DataFolder::DefaultFor(name).Path()};
}

// A hub with no members removes its records. Left behind, they would never fail over, and would keep their
// names from the next federation.
void AwaitNoRecords(Session& session, client::Client& hub) {
  dns::Report report;
  Explaining("cannot remove the DNS records", "--force goes on, and leaves them", [&] {
    session.WaitFor([&]() -> std::optional<std::string> {
      report = api::FromJson<dns::Report>(hub.Get(std::string(dns::kReportPath)));
      if (!report.standing_by.empty()) return std::nullopt;
      if (!report.pending.empty()) return report.pending;
      if (report.records.size() > report.strays.size()) return "the records to go";
      return std::nullopt;
    });
  });
  if (!report.standing_by.empty()) return session.progress.Done("they stay, since " + report.standing_by);
  session.progress.Done();
  if (!report.strays.empty())
    session.progress.Warn(
        fmt::format("these records stay, since the hub has no note of what they are for: {}",
                    fmt::join(report.strays, ", ")));
}

// Without the hub, nothing would know which clusters hold its account.
void UnjoinAll(Session& session, const DestroyOptions& options,
               const std::function<client::Client()>& connect) {
  std::optional<client::Client> hub;
  std::vector<api::Cluster> members;
  bool has_dns = false;
  const auto list = [&] {
    Explaining("cannot unjoin the members", kForceAdvice, [&] {
      hub.emplace(connect());
      members = ListMembers(*hub);
      has_dns = hub->Find(std::string(dns::kReportPath)).has_value();
    });
    session.progress.Done(members.empty() ? "none"
                                          : fmt::format("{} to unjoin; their copies stay", members.size()));
  };
  RunSteps(session, {{"List the members", list, options.force}});
  for (const api::Cluster& member : members) {
    Unjoin(session, *hub, {.name = member.name, .force = options.force, .dry_run = options.dry_run});
    session.RestartTimeout();
  }
  if (!has_dns) return;
  RunSteps(session, {{"Remove its DNS records", [&] { AwaitNoRecords(session, *hub); }, options.force}},
           options.dry_run);
  session.RestartTimeout();
}

// The federation's own context goes last: a rerun finds the rest through it.
Step RemoveContexts(Session& session, const client::FederationMark& target) {
  return {"Remove its kubeconfig contexts", [&session, target] {
            client::Kubeconfig& config = session.Kubeconfig();
            const auto place = [](const client::FederationMark& mark) {
              return std::tie(mark.data_dir, mark.host_context, mark.host_namespace, mark.host_name);
            };
            std::vector<std::string> names = config.Contexts();
            std::erase_if(names, [&](const std::string& name) {
              const client::FederationMark mark = config.FederationOf(name);
              const bool placed = !mark.data_dir.empty() || !mark.host_context.empty();
              return placed ? place(mark) != place(target) : target.uid.empty() || mark.uid != target.uid;
            });
            std::ranges::partition(
                names, [&](const std::string& name) { return !config.FederationOf(name).clusters.empty(); });
            for (const std::string& name : names) config.Remove(name);
            if (names.empty()) session.progress.Done("there are none");
          }};
}

// With --keep-members the federation lives on, maybe in replicas on this very etcd.
Steps EtcdSteps(Session& session, const DestroyOptions& options, const Identity& identity) {
  if (!identity.Config().OnEtcd() || options.keep_members) return {};
  Step step = RemoveFromEtcd(session, identity);
  step.forced = options.force;
  return {step};
}

void DestroyLocal(Session& session, const DestroyOptions& options, client::FederationMark mark) {
  const DataFolder folder(mark.data_dir);
  const std::string path = folder.Path();
  const auto config = folder.FindConfig();
  if (!config) session.progress.Warn(path + " holds no federation");
  if (config &&
      (mark.uid.empty() ? !options.name.empty() && options.name != config->name : mark.uid != config->uid))
    throw std::runtime_error(fmt::format("{} holds another federation, named {}", path, config->name));
  if (config) mark.uid = config->uid;

  if (folder.HoldsFederation() && !options.keep_members) {
    Step start = StartHub(session, folder);
    start.title = "Reach the hub, starting it if need be";
    start.forced = options.force;
    Explaining("cannot unjoin the members", kForceAdvice,
               [&] { RunSteps(session, {start}, options.dry_run); });
    if (folder.Holder()) UnjoinAll(session, options, [&] { return ConnectLocally(session, folder); });
  }
  const auto remove = [&] {
    if (!std::filesystem::exists(path)) session.progress.Done("it does not exist");
    if (!folder.Remove()) session.progress.Done("kept the folder, which holds files that are not kubefed's");
  };
  Steps steps;
  if (config) steps.push_back(StopHub(session, folder));
  if (folder.HoldsFederation()) Append(steps, EtcdSteps(session, options, folder.Read()));
  if (config) steps.push_back({"Delete its data", [&] { folder.Erase(); }});
  Append(steps, {RemoveContexts(session, mark), {"Remove " + path, remove}});
  RunSteps(session, steps, options.dry_run);
}

void DestroyHosted(Session& session, const DestroyOptions& options, const client::FederationMark& mark) {
  const HostedHub hub = HostedHub::Of(mark);
  client::Client host = session.Connect(session.Kubeconfig().Resolve(mark.host_context));
  std::vector<api::Json> objects;
  std::optional<client::Endpoint> endpoint;
  const auto check = [&] {
    objects = FindHostedObjects(host, hub);
    RequireRights(host, {"delete"}, objects);
    const auto secret = host.Find(PathOf(hub.Blank("Secret")));
    if (secret && !mark.uid.empty() && IdentityIn(*secret).Config().uid != mark.uid)
      throw std::runtime_error(TitleOf(*secret) + " is of another federation than the context's");
  };
  RunSteps(session,
           {{"Check host cluster " + mark.host_context, check},
            {"Find the hub", [&] { endpoint = FindHostedEndpoint(session, host, hub); }, options.force}});
  if (endpoint && !options.keep_members)
    UnjoinAll(session, options, [&] { return session.Connect(*endpoint); });

  Steps steps;
  for (const api::Json& object : objects) {
    // After the Deployment, whose pods would make a new store, and before the keys.
    if (api::StringAt(object, {"kind"}) == "Secret")
      Append(steps, EtcdSteps(session, options, IdentityIn(object)));
    steps.push_back({"Delete " + TitleOf(object), [&] { DeleteExactly(host, object); }});
  }
  Append(steps,
         {{"Wait until they are gone", [&] { WaitUntilGone(session, host, objects); }},
          {"Remove namespace " + hub.ns, [&] { RemoveNamespaceIfUnused(session, host, hub.ns, hub.Mark()); }},
          RemoveContexts(session, mark)});
  RunSteps(session, steps, options.dry_run);
}

}  // namespace

Command DestroyCommand() {
  auto options = std::make_shared<DestroyOptions>();
  return {
      .name = "destroy",
      .summary = "Unjoin every member, and delete the hub and its data",
      .details =
          "Its DNS records go, and the copies in the members stay. To remove those too, first run "
          "`kubefed unjoin --delete-copies`.",
      .examples = {"kubefed destroy fleet", "kubefed destroy --data-dir /srv/fleet",
                   "kubefed destroy fleet --host-cluster-context oslo"},
      .options = {{"NAME", &options->name, "The federation"},
                  DataDirFlag(options->data_dir),
                  {"--host-cluster-context", &options->host_context,
                   "The hub's host cluster, if it has no context yet"},
                  SystemNamespaceFlag(options->host_namespace),
                  {"--keep-members", &options->keep_members,
                   "Don't unjoin: the federation lives on in a hub restored elsewhere"},
                  {"--force", &options->force,
                   "Go on if the hub, a member or the DNS provider does not answer"},
                  DryRunFlag(options->dry_run)},
      .run =
          [options](Session& session) {
            const client::FederationMark mark = Locate(session, *options);
            if (mark.data_dir.empty()) return DestroyHosted(session, *options, mark);
            DestroyLocal(session, *options, mark);
          },
  };
}

}  // namespace kubefed::cli
