#include <fmt/core.h>

#include "kubefed/commands/commands.h"
#include "kubefed/install/dns_options.h"
#include "kubefed/install/etcd_setup.h"
#include "kubefed/install/host_cluster.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/install/local_hub.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kDefaultListen = "127.0.0.1:0";

struct InitOptions {
  std::string name;
  std::string data_dir;
  std::string listen;
  std::vector<std::string> hosts;
  base::Duration certificate_lifetime{};
  bool no_start = false;
  bool dry_run = false;
  HostOptions host;
  EtcdOptions etcd;
  DnsOptions dns;
};

// What the flags don't mention stays as it was.
FederationConfig WithFlags(FederationConfig config, const InitOptions& options) {
  config.name = options.name;
  config.dns = WithDnsFlags(config.dns, options.dns);
  if (!options.hosts.empty()) config.hosts = options.hosts;
  if (options.certificate_lifetime > base::Duration::zero())
    config.certificate_seconds =
        std::chrono::ceil<std::chrono::seconds>(options.certificate_lifetime).count();
  return config;
}

std::string ChooseListen(const std::string& recorded, const std::string& asked, bool running) {
  Address address = ParseAddress(asked.empty() ? recorded : asked);
  if (address.port == 0) address.port = ParseAddress(recorded).port;
  return (running ? address : ReserveAddress(address)).ToString();
}

// Returns what the folder is to hold.
Identity CheckLocal(Session& session, const InitOptions& options, const DataFolder& folder) {
  folder.CheckUsable();
  const FederationConfig recorded =
      folder.HoldsFederation()
          ? folder.Read().Config()
          : FederationConfig{.name = options.name, .listen = std::string(kDefaultListen)};
  if (recorded.name != options.name)
    throw std::runtime_error(fmt::format("{} holds federation {}; choose another --data-dir",
                                         folder.Path().string(), recorded.name));
  const client::FederationMark mark = session.Kubeconfig().FederationOf(options.name);
  const bool was_here = mark.data_dir == folder.Path() && recorded.uid.empty();
  // A disk that is not mounted must not pass for a reason to start afresh. An interrupted destroy may.
  if (was_here && !folder.FindConfig())
    throw std::runtime_error(fmt::format(
        "the federation's data is not in {}; bring it back, or give it up with `kubefed destroy {}`",
        mark.data_dir, options.name));
  if (!was_here) CheckContextIsFree(session, options.name, recorded.uid);

  const bool running = folder.Holder().has_value();
  FederationConfig config = WithFlags(recorded, options);
  config.listen = ChooseListen(recorded.listen, options.listen, running);
  if (recorded.uid.empty())
    return WithEtcdFlags(Identity::Generate(config, session.loop.Today()), options.etcd);

  Identity before = folder.Read();
  before.SetConfig(recorded);
  Identity identity = before;
  identity.SetConfig(config);
  identity = WithEtcdFlags(std::move(identity), options.etcd);
  RequireSameStore(recorded, identity.Config());
  if (running && identity.files != before.files)
    throw std::runtime_error(
        "the hub is running with other settings; end it with `kubefed stop`, then run this again");
  return identity;
}

// A folder is made before its store in etcd, so that no store is left without its keys.
void CheckEtcd(Session& session, const Identity& identity, const DataFolder& folder) {
  const EtcdConnection etcd(session.loop, identity);
  const bool found = session.loop.Run(store::HasEtcdStore(etcd.Place()));
  // Only a hub that has run leaves an audit log.
  if (!found && folder.HoldsFederation() && std::filesystem::exists(folder.AuditLog()))
    throw std::runtime_error(
        fmt::format("etcd holds no federation under {}; check --etcd-servers, or restore a backup",
                    etcd.Place().keys.prefix));
}

void InitLocal(Session& session, const InitOptions& options) {
  std::string data_dir = options.data_dir;
  if (data_dir.empty()) data_dir = session.Kubeconfig().FederationOf(options.name).data_dir;
  const DataFolder folder = data_dir.empty() ? DataFolder::DefaultFor(options.name) : DataFolder(data_dir);
  Identity identity;
  RunSteps(session, {{"Check the folder, the address and the kubeconfig",
                      [&] { identity = CheckLocal(session, options, folder); }}});
  const bool on_etcd = identity.Config().OnEtcd();
  if (on_etcd) RunSteps(session, {{"Check etcd", [&] { CheckEtcd(session, identity, folder); }}});

  const auto prepare = [&] {
    if (!folder.HoldsFederation()) return folder.Create(identity);
    folder.SaveSettings(identity);
    session.progress.Done("kept its data");
  };
  Steps steps{{"Prepare " + folder.Path().string(), prepare}};
  if (on_etcd)
    steps.push_back({"Prepare " + identity.Config().etcd_prefix + " in etcd",
                     [&] { CreateInEtcd(session.loop, identity); }});
  steps.push_back(WriteLocalContext(session, folder, options.name));
  if (!options.no_start) steps.push_back(StartHub(session, folder));
  RunSteps(session, steps, options.dry_run);
  if (options.no_start && !options.dry_run)
    session.progress.Note("Start it with: kubefed serve --data-dir " + folder.Path().string());
}

void Init(Session& session, const InitOptions& options) {
  CheckDnsLabel("a federation's name", options.name);
  for (const std::string& host : options.hosts) CheckHost(host);
  if (options.host.context.empty()) {
    if (!options.host.image.empty()) throw std::runtime_error("--image needs --host-cluster-context");
    if (options.host.replicas != 0)
      throw std::runtime_error(
          "--replicas needs --host-cluster-context; on machines, run `kubefed serve` once for each");
    InitLocal(session, options);
  } else {
    if (!options.data_dir.empty() || !options.listen.empty())
      throw std::runtime_error(
          "--data-dir and --listen are for a hub on this machine, not for --host-cluster-context");
    InitInHost(session,
               {.options = options.host,
                .etcd = options.etcd,
                .name = options.name,
                .configure = [&](FederationConfig config) { return WithFlags(std::move(config), options); },
                .wait = !options.no_start,
                .dry_run = options.dry_run});
  }
  if (options.dry_run) return;
  if (!options.no_start)
    session.progress.Note(fmt::format("Add a member with: kubefed --context {} join CLUSTER", options.name));
  const api::Json result = api::JsonObject{{"context", options.name},
                                           {"server", session.Kubeconfig().Resolve(options.name).server}};
  std::ignore = session.PrintAsAsked(result);
}

}  // namespace

Command InitCommand() {
  auto options = std::make_shared<InitOptions>();
  std::vector<Option> flags{
      {"NAME", &options->name, "The federation, and its kubeconfig context", true},
      {"--data-dir", &options->data_dir, "The hub's folder (default ~/.local/share/kubefed/NAME)"},
      {"--listen", &options->listen, "HOST:PORT; port 0 picks a free one and keeps it (default 127.0.0.1:0)"},
      {"--api-server-advertise-address", &options->hosts,
       "The names or addresses by which clients reach the hub"},
      {"--certificate-lifetime", &options->certificate_lifetime,
       "Of the hub's and the administrator's certificates (default 365d)"},
      {"--no-start", &options->no_start, "Don't start the hub; in a host cluster, don't wait for it"},
      DryRunFlag(options->dry_run),
  };
  for (Option& flag : EtcdFlags(options->etcd)) flags.push_back(std::move(flag));
  for (Option& flag : DnsFlags(options->dns)) flags.push_back(std::move(flag));
  for (Option& flag : HostFlags(options->host)) flags.push_back(std::move(flag));
  return {
      .name = "init",
      .summary = "Make a federation, and start its hub",
      .details =
          "Running it again keeps the data, renews the context's certificate, and starts a stopped hub.",
      .examples =
          {"kubefed init fleet",
           "kubefed init fleet --listen 0.0.0.0:6443 --api-server-advertise-address hub.example.com",
           "kubefed init fleet --etcd-servers https://etcd-1:2379,https://etcd-2:2379 --etcd-cafile ca.crt",
           "kubefed init fleet --dns-provider external-dns --dns-zone-name example.com",
           "kubefed init fleet --host-cluster-context oslo --image registry.example.com/kubefed:v1"},
      .options = std::move(flags),
      .run = [options](Session& session) { Init(session, *options); },
  };
}

}  // namespace kubefed::cli
