#include "sync/dns/reading.h"

#include <algorithm>

namespace kubefed::dns {
namespace {

void AddBackend(std::string_view service, Backends& backends) {
  if (!service.empty()) backends.emplace(service);
}

}  // namespace

std::map<std::string, Backends> HostsOf(const api::Key& key, const api::Json& object, std::string_view zone) {
  std::map<std::string, Backends> hosts;
  if (key.resource == kServices) {
    if (api::StringAt(object, {"spec", "type"}) == "LoadBalancer") hosts[""] = {key.name};
    return hosts;
  }
  for (const api::Json& rule : api::ArrayAt(object, {"spec", "rules"})) {
    const std::string host(api::StringAt(rule, {"host"}));
    if (!IsInZone(host, zone)) continue;
    Backends& backends = hosts[host];
    const api::JsonArray& paths = api::ArrayAt(rule, {"http", "paths"});
    for (const api::Json& path : paths)
      AddBackend(api::StringAt(path, {"backend", "service", "name"}), backends);
    if (paths.empty())
      AddBackend(api::StringAt(object, {"spec", "defaultBackend", "service", "name"}), backends);
  }
  return hosts;
}

Balancers BalancersOf(const api::Json& status) {
  Balancers balancers;
  for (const api::Json& balancer : api::ArrayAt(status, {"loadBalancer", "ingress"})) {
    const std::string address = CanonicalAddress(std::string(api::StringAt(balancer, {"ip"})));
    const std::string_view host_name = api::StringAt(balancer, {"hostname"});
    if (!address.empty()) {
      balancers.addresses.insert(address);
    } else if (IsHostName(host_name)) {
      balancers.host_names.emplace(host_name);
    }
  }
  return balancers;
}

std::string ReadyServiceOf(const api::Json& slice) {
  // The API says to take an endpoint that doesn't say for ready.
  const auto is_ready = [](const api::Json& endpoint) {
    const api::Json* ready = api::Find(endpoint, {"conditions", "ready"});
    return !ready || *ready != api::Json(false);
  };
  if (std::ranges::none_of(api::ArrayAt(slice, {"endpoints"}), is_ready)) return "";
  return std::string(api::StringAt(slice, {"metadata", "labels", kServiceNameLabel}));
}

}  // namespace kubefed::dns
