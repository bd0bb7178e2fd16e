#include "kubefed/install/host_cluster.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "kubefed/cli/objects.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/install/local_hub.h"

namespace kubefed::cli {
namespace {

using Names = std::vector<std::string>;

constexpr int kDefaultReplicas = 3;

void CheckFlags(const HostOptions& options) {
  if (options.image.empty())
    throw std::runtime_error("--host-cluster-context needs --image; the Dockerfile builds one");
  if (options.port < 0 || options.port > 65535)
    throw std::runtime_error("--api-server-port must be between 1 and 65535");
  if (options.replicas < 0) throw std::runtime_error("--replicas must be at least 1");
  constexpr std::array<std::string_view, 6> kUnits{"Mi", "Gi", "Ti", "M", "G", "T"};
  const size_t digits =
      std::min(options.volume_size.find_first_not_of("0123456789"), options.volume_size.size());
  if (digits == 0 || options.volume_size[0] == '0' ||
      std::ranges::count(kUnits, options.volume_size.substr(digits)) == 0)
    throw std::runtime_error(fmt::format("\"{}\" is not a size like 10Gi", options.volume_size));
  std::ignore = ParseLabels(options.node_selector);
}

Names NodeAddresses(client::Client& host) {
  const api::Json nodes = host.Get("/api/v1/nodes?limit=16");
  Names addresses;
  for (const std::string_view type : {"ExternalIP", "InternalIP"})
    for (const api::Json& node : api::ArrayAt(nodes, {"items"}))
      for (const api::Json& address : api::ArrayAt(node, {"status", "addresses"}))
        if (api::StringAt(address, {"type"}) == type)
          addresses.emplace_back(api::StringAt(address, {"address"}));
  if (addresses.empty())
    throw std::runtime_error("no node has an address; give --api-server-advertise-address");
  return addresses;
}

Names BalancerAddresses(const api::Json& service) {
  Names addresses;
  for (const api::Json& ingress : api::ArrayAt(service, {"status", "loadBalancer", "ingress"}))
    for (const std::string_view key : {"hostname", "ip"})
      addresses.emplace_back(api::StringAt(ingress, {key}));
  std::erase(addresses, "");
  return addresses;
}

client::Endpoint EndpointThrough(const api::Json& service, const Identity& identity, base::WallTime now) {
  const std::string_view key = api::StringAt(service, {"spec", "type"}) == "NodePort" ? "nodePort" : "port";
  const auto port = api::IntAt(api::ArrayAt(service, {"spec", "ports"}).at(0), {key});
  return AdminEndpoint(identity, {identity.Config().Advertised().host, static_cast<int>(port.value_or(0))},
                       now);
}

// The first thing that keeps a pod from running. None if one runs.
std::optional<std::string> WhyNoPodRuns(client::Client& host, const HostedHub& hub) {
  const auto pods = ListLike(host, hub.Blank("Pod"), hub.Mark().Selector());
  if (pods.empty()) {
    const api::Json deployment = host.Get(PathOf(hub.Blank("Deployment")));
    for (const api::Json& condition : api::ArrayAt(deployment, {"status", "conditions"}))
      if (api::StringAt(condition, {"type"}) == "ReplicaFailure")
        return std::string(api::StringAt(condition, {"message"}));
    return "the Deployment has no pod yet";
  }
  const api::Json& pod = pods.back();
  for (const api::Json& container : api::ArrayAt(pod, {"status", "containerStatuses"}))
    if (const api::Json* waiting = api::Find(container, {"state", "waiting"}))
      return fmt::format("pod {}: {} {}", NameOf(pod), api::StringAt(*waiting, {"reason"}),
                         api::StringAt(*waiting, {"message"}));
  for (const api::Json& condition : api::ArrayAt(pod, {"status", "conditions"}))
    if (api::StringAt(condition, {"status"}) == "False")
      return fmt::format("pod {}: {} {}", NameOf(pod), api::StringAt(condition, {"reason"}),
                         api::StringAt(condition, {"message"}));
  return std::nullopt;
}

class HostedInit {
 public:
  HostedInit(Session& session, const HostInit& init)
      : session_(session),
        init_(init),
        mark_(HostMark(init.name, init.options.context, init.options.ns)),
        hub_(HostedHub::Of(mark_)) {}

  void Run() {
    CheckFlags(init_.options);
    RunSteps(session_, {{"Check host cluster " + mark_.host_context, [&] { Check(); }}});
    const auto create = [&](std::string_view kind) { return "Create " + TitleOf(hub_.Blank(kind)); };
    Steps steps{
        {"Create namespace " + hub_.ns, [&] { EnsureNamespace(session_, *host_, hub_.ns); }},
        {create("Service"), [&] { service_ = Apply(hub_.Service(init_.options)); }},
        {"Find the hub's address", [&] { FindAddress(); }},
        {create("Secret"), [&] { Apply(hub_.Secret(identity_)); }},
    };
    if (!config_.OnEtcd()) steps.push_back({create("PersistentVolumeClaim"), [&] { CreateClaim(); }});
    Append(steps, {{create("Deployment"), [&] { CreateDeployment(); }},
                   {"Write kubeconfig context " + init_.name,
                    [&] { PutContext(session_, init_.name, Endpoint(), mark_); }}});
    if (init_.wait) steps.push_back({"Wait until the hub is ready", [&] { WaitUntilReady(); }});
    RunSteps(session_, steps, init_.dry_run);
  }

 private:
  [[nodiscard]] client::Endpoint Endpoint() const {
    return EndpointThrough(service_, identity_, session_.loop.Today());
  }
  api::Json Apply(const api::Json& object) { return host_->Apply(PathOf(object), object); }

  void Check() {
    Explaining("cannot use the host cluster", "give an administrator's context as --host-cluster-context",
               [&] {
                 host_.emplace(session_.Connect(session_.Kubeconfig().Resolve(mark_.host_context)));
                 std::vector<api::Json> objects = hub_.Blanks();
                 if (!host_->Find(PathOf(NamespaceObject(hub_.ns))))
                   objects.push_back(NamespaceObject(hub_.ns));
                 RequireRights(*host_, {"create", "patch"}, objects);
               });
    for (const api::Json& object : FindHostedObjects(*host_, hub_))
      if (api::Find(object, {"metadata", "deletionTimestamp"}))
        throw std::runtime_error(
            fmt::format("{} is being deleted; finish with `kubefed destroy` first", TitleOf(object)));

    const auto secret = host_->Find(PathOf(hub_.Blank("Secret")));
    identity_ = secret ? IdentityIn(*secret)
                       : Identity::Generate({.name = init_.name, .listen = std::string(kPodListen)},
                                            session_.loop.Today());
    const FederationConfig recorded = identity_.Config();
    identity_ = WithEtcdFlags(std::move(identity_), init_.etcd);
    config_ = init_.configure(identity_.Config());
    if (secret) RequireSameStore(recorded, config_);
    if (init_.options.replicas > 1 && !config_.OnEtcd())
      throw std::runtime_error("--replicas above 1 needs --etcd-servers");
    // Replicas have no volume on which to keep keys of their own making.
    if (config_.OnEtcd()) identity_.AddKeys();
    mark_.uid = config_.uid;
    CheckContextIsFree(session_, init_.name, mark_.uid);
    if (init_.options.service_type == "NodePort" && config_.hosts.empty())
      config_.hosts = NodeAddresses(*host_);
  }

  void FindAddress() {
    Names found;
    if (init_.options.service_type == "LoadBalancer") {
      session_.WaitFor([&]() -> std::optional<std::string> {
        found = BalancerAddresses(host_->Get(PathOf(service_)));
        if (!found.empty()) return std::nullopt;
        return "the Service has no address; if the cluster has no load balancers, use "
               "--api-server-service-type NodePort";
      });
    }
    found.push_back(fmt::format("{}.{}.svc", hub_.name, hub_.ns));
    for (const std::string& host : found)
      if (std::ranges::count(config_.hosts, host) == 0) config_.hosts.push_back(host);
    identity_.SetConfig(config_);
    session_.progress.Done(Endpoint().server);
  }

  void CreateClaim() {
    const api::Json claim = hub_.Claim(init_.options);
    if (host_->Find(PathOf(claim))) return session_.progress.Done("kept its data");
    host_->Create(CollectionOf(claim), claim);
  }

  void CreateDeployment() {
    HostOptions options = init_.options;
    if (options.replicas == 0) {
      const api::Json present = host_->Find(PathOf(hub_.Blank("Deployment"))).value_or(api::Json());
      options.replicas =
          static_cast<int>(api::IntAt(present, {"spec", "replicas"}).value_or(kDefaultReplicas));
    }
    options.host_assigns_user = host_->Find("/apis/security.openshift.io").has_value();
    Apply(hub_.Deployment(options, identity_));
  }

  void WaitUntilReady() {
    client::Client hub = session_.Connect(Endpoint());
    session_.WaitFor([&]() -> std::optional<std::string> {
      const auto unready = WhyNotReady(hub);
      if (!unready) return std::nullopt;
      return WhyNoPodRuns(*host_, hub_)
          .value_or(fmt::format("the pod runs, but {} does not answer: {}", hub.Target().server, *unready));
    });
  }

  Session& session_;
  const HostInit& init_;
  client::FederationMark mark_;
  HostedHub hub_;
  std::optional<client::Client> host_;
  Identity identity_;
  FederationConfig config_;
  api::Json service_;
};

}  // namespace

std::vector<Option> HostFlags(HostOptions& options) {
  return {
      {"--host-cluster-context", &options.context,
       "Run the hub in this cluster; the flags below are for that"},
      {"--image", &options.image, "The hub's container image"},
      {"--image-pull-policy",
       &options.pull_policy,
       "When to pull it",
       false,
       {"Always", "IfNotPresent", "Never"}},
      {"--image-pull-secrets", &options.pull_secrets, "Secrets to pull it with"},
      {"--node-selector", &options.node_selector, "key=value,... of the nodes that may run it"},
      {"--api-server-service-type",
       &options.service_type,
       "How to expose it",
       false,
       {"LoadBalancer", "NodePort"}},
      {"--api-server-port", &options.port, "The load balancer's port (default 443), or the node port"},
      {"--replicas", &options.replicas, "How many pods, with --etcd-servers (default 3)"},
      {"--volume-size,--etcd-pv-capacity", &options.volume_size, "The size of its volume"},
      {"--storage-class,--etcd-pv-storage-class", &options.storage_class, "The class of its volume"},
      SystemNamespaceFlag(options.ns),
  };
}

client::FederationMark HostMark(const std::string& name, const std::string& context, const std::string& ns) {
  client::FederationMark mark{.host_context = context,
                              .host_namespace = ns.empty() ? std::string(api::kSystemNamespace) : ns,
                              .host_name = "kubefed-" + name};
  CheckDnsLabel("a namespace", mark.host_namespace);
  CheckDnsLabel("the name of the hub's Service", mark.host_name);
  return mark;
}

void InitInHost(Session& session, const HostInit& init) { HostedInit(session, init).Run(); }

Identity ReadHostedIdentity(Session& session, const client::FederationMark& mark) {
  client::Client host = session.Connect(session.Kubeconfig().Resolve(mark.host_context));
  return IdentityIn(host.Get(PathOf(HostedHub::Of(mark).Blank("Secret"))));
}

std::vector<api::Json> FindHostedObjects(client::Client& host, const HostedHub& hub) {
  std::vector<api::Json> objects;
  for (const api::Json& blank : hub.Blanks()) {
    auto object = host.Find(PathOf(blank));
    if (object && !hub.Mark().IsOn(*object))
      throw std::runtime_error(
          fmt::format("{} is not kubefed's; choose another name or namespace", TitleOf(blank)));
    if (object) objects.push_back(std::move(*object));
  }
  return objects;
}

std::optional<client::Endpoint> FindHostedEndpoint(Session& session, client::Client& host,
                                                   const HostedHub& hub) {
  const auto find = [&](std::string_view kind) { return host.Find(PathOf(hub.Blank(kind))); };
  const auto claim = find("PersistentVolumeClaim");
  if (!find("Deployment")) return std::nullopt;
  const Identity identity = IdentityIn(host.Get(PathOf(hub.Blank("Secret"))));
  if (!identity.Config().OnEtcd() && (!claim || api::StringAt(*claim, {"status", "phase"}) == "Pending"))
    return std::nullopt;
  return EndpointThrough(host.Get(PathOf(hub.Blank("Service"))), identity, session.loop.Today());
}

}  // namespace kubefed::cli
