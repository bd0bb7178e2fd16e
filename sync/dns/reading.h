#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "federation/api/schema/object.h"
#include "sync/dns/names.h"

// What DNS reads from Kubernetes objects.
namespace kubefed::dns {

inline constexpr std::string_view kIngresses = "ingresses.networking.k8s.io";
inline constexpr std::string_view kServices = "services";
inline constexpr std::string_view kServiceNameLabel = "kubernetes.io/service-name";

// The Services behind a name. None: it is served by something that has no endpoints, such as a bucket.
using Backends = std::set<std::string>;

// The hosts of an Ingress that are in the zone, or for a LoadBalancer Service, the empty host.
[[nodiscard]] std::map<std::string, Backends> HostsOf(const api::Key& key, const api::Json& object,
                                                      std::string_view zone);

struct Balancers {
  Addresses addresses;
  // Of those that have no address.
  std::set<std::string> host_names;
};
// From the `status` of an Ingress or a Service.
[[nodiscard]] Balancers BalancersOf(const api::Json& status);

// The Service of an EndpointSlice that has a ready endpoint, or else nothing.
[[nodiscard]] std::string ReadyServiceOf(const api::Json& slice);

}  // namespace kubefed::dns
