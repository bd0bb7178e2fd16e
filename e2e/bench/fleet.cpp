#include "e2e/bench/fleet.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "e2e/harness/os/wait.h"
#include "federation/api/delivery.h"
#include "federation/api/schema/names.h"
#include "federation/client/credentials.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLightMembersPerProcess = 100;
const std::string kClusters = "/apis/federation/v1beta1/clusters";

// What `kubefed join` writes in the hub, without a process for each of a thousand members.
void Register(const Server& hub, const std::vector<Server>& members) {
  Drive(hub, members.size(), [&](size_t i) {
    api::Json secret = api::JsonObject{
        {"apiVersion", "v1"}, {"kind", "Secret"}, {"data", client::CredentialsData(members[i].endpoint)}};
    api::Ensure(secret, {"metadata", "name"}) = OwnFleet::NameOf(i);
    return client::Request{"POST", fmt::format("/api/v1/namespaces/{}/secrets", api::kSystemNamespace),
                           api::Serialize(secret)};
  });
  Drive(hub, members.size(), [&](size_t i) {
    return client::Request{"POST", kClusters,
                           fmt::format(R"({{
      "apiVersion": "federation/v1beta1", "kind": "Cluster", "metadata": {{"name": "{0}"}},
      "spec": {{"secretRef": {{"name": "{0}"}},
               "serverAddressByClientCIDRs": [{{"clientCIDR": "0.0.0.0/0", "serverAddress": "{1}"}}]}}}})",
                                       OwnFleet::NameOf(i), members[i].endpoint.server)};
  });
}

// A report on everything reads every copy, which would slow what is being timed. One on Namespaces alone is
// cheap, and says when the members have all been listed.
void AwaitVerdict(const Server& hub, std::string_view verdict) {
  const std::string path(api::kDeliveriesPath);
  const auto reached = [&] {
    const api::Json glance = hub.Call({.target = path + "?resource=namespaces"});
    const auto ready = [](const api::Json& cluster) { return api::BoolAt(cluster, {"ready"}); };
    return std::ranges::all_of(api::ArrayAt(glance, {"clusters"}), ready) &&
           api::BoolAt(hub.Call({.target = path}), {verdict});
  };
  Eventually(fmt::format("everything is {}", verdict), reached, 10min);
}

}  // namespace

Objects Fleet::Federated(const Shape& shape) const {
  Objects objects{shape, UniqueName("bench")};
  hub->CreateNamespace(objects.ns);
  for (const Server& member : members) member.Await("/api/v1/namespaces/" + objects.ns);
  return objects;
}

Objects Fleet::Direct(const Shape& shape) const {
  Objects objects{shape, UniqueName("direct")};
  for (const Server& member : members) member.CreateNamespace(objects.ns);
  return objects;
}

OwnFleet::OwnFleet(const Arguments& init_flags) : federation(UniqueName("fed"), init_flags) {
  hub.emplace(federation.Hub().Target());
  hub_processes = {federation.HubPid()};
}

std::string OwnFleet::NameOf(size_t member) { return fmt::format("m{}", member); }

void OwnFleet::PatchCluster(size_t member, const std::string& patch) const {
  hub->Call({"PATCH", kClusters + "/" + NameOf(member), patch, "application/merge-patch+json"});
}

void OwnFleet::AwaitDelivery() const { AwaitVerdict(*hub, "delivered"); }

void OwnFleet::AwaitHealth() const { AwaitVerdict(*hub, "done"); }

RealFleet::RealFleet(size_t count, const std::function<client::Endpoint(const client::Endpoint&)>& route,
                     const Arguments& init_flags)
    : OwnFleet(init_flags) {
  const auto etcd = std::make_shared<Etcd>(ScratchInMemory());
  for (size_t i = 0; i < count; ++i)
    clusters.emplace_back(NameOf(i), MemberOptions{.audit = false, .etcd = etcd});
  for (Member& cluster : clusters) {
    members.emplace_back(route ? route(cluster.Endpoint()) : cluster.Endpoint());
    member_processes.push_back(cluster.Pid());
    federation.Join(cluster.Name(), members.back().endpoint);
  }
}

LightFleet::LightFleet(size_t count) {
  const auth::KeyPair admin =
      auth::IssueClientCertificate(Tls().authority, "admin", {"system:masters"}, FreshValidity());
  const std::string authority = federation.Write("light-ca.crt", Tls().authority.certificate);
  while (members.size() < count) {
    const size_t share = std::min(count - members.size(), kLightMembersPerProcess);
    Process& host = hosts.emplace_back(
        Launch{{"light_members", std::to_string(share), authority, Tls().certificate_file, Tls().key_file}});
    Eventually("light members are ready", [&] { return host.Out().ends_with('\n') || !host.Running(); });
    if (!host.Running()) host.Succeed();
    member_processes.push_back(host.Pid());
    std::istringstream addresses(host.Out());
    for (std::string server; addresses >> server;) {
      members.emplace_back(client::Endpoint{.server = server,
                                            .authority = Tls().authority.certificate,
                                            .certificate = admin.certificate,
                                            .key = admin.key});
    }
  }
  Register(*hub, members);
}

}  // namespace kubefed::e2e
