#pragma once

#include <memory>

#include "federation/client/transport.h"
#include "federation/registry/registry.h"
#include "sync/dns/records.h"
#include "sync/dns/settings.h"

namespace kubefed::dns {

// Where records are kept. Failures are thrown as api::StatusError.
class Provider {
 public:
  virtual ~Provider() = default;
  virtual base::Task<Published> Read() = 0;
  // Takes the Changes from what was last read, and touches no record but ours.
  virtual base::Task<> Write(Records changes) = 0;
  // Raises Published::epoch, which makes the writes of a hub that has read a lower one fail.
  virtual base::Task<> TakeOver(int64_t /*epoch*/) { co_return; }
};

// Keys in etcd, as CoreDNS's etcd plugin reads them.
[[nodiscard]] std::unique_ptr<Provider> CoreDnsProvider(base::Clock& clock, client::Connector connect,
                                                        const Settings& settings,
                                                        const std::string& federation_uid);
inline constexpr std::string_view kDnsEndpoints = "dnsendpoints.externaldns.k8s.io";
// DNSEndpoint objects in the hub's federation-system, for ExternalDNS.
[[nodiscard]] std::unique_ptr<Provider> ExternalDnsProvider(registry::Registry& registry);

}  // namespace kubefed::dns
