#pragma once

#include "e2e/dns/name_server.h"
#include "e2e/harness/fixture.h"

namespace kubefed::e2e {

// The members run no pods and no load balancers, so the tests write what their controllers would.
class DnsTest : public FederationTest {
 protected:
  // Runs init again, with zone example.com and these flags.
  void TurnOnDns(Arguments flags);
  void TurnOnDns(NameServer& server, const std::string& ttl = "30s");

  // Manifests and paths of an Ingress for Service `web`, and of a LoadBalancer Service.
  static std::string Ingress(const std::string& name, const std::string& host,
                             const std::string& ns = "default");
  static std::string IngressPath(const std::string& name, const std::string& ns = "default");
  static std::string LoadBalancer(const std::string& name);
  static std::string ServicePath(const std::string& name);

  // Waits for the copy. `balancers` is like "{ip: 192.0.2.1}, {hostname: localhost}".
  static void GiveAddresses(Member& member, const std::string& path, const std::string& balancers);
  static void SetStatus(Member& member, const std::string& path, const std::string& yaml);
  static void SetEndpoint(Member& member, bool ready, const std::string& ns = "default");
};

}  // namespace kubefed::e2e
