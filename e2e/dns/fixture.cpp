#include "e2e/dns/fixture.h"

#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {

void DnsTest::TurnOnDns(Arguments flags) {
  fed.StopHub();
  flags.insert(flags.begin(), {"init", fed.Name(), "--no-start", "--dns-zone-name", "example.com"});
  fed.Kubefed(std::move(flags));
  fed.StartHub();
}

void DnsTest::TurnOnDns(NameServer& server, const std::string& ttl) {
  TurnOnDns({"--dns-provider", "coredns", "--dns-etcd-servers", server.Store().Url(), "--dns-ttl", ttl});
}

std::string DnsTest::Ingress(const std::string& name, const std::string& host, const std::string& ns) {
  return fmt::format(R"(---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{name: {}, namespace: {}}}
spec:
  defaultBackend: {{service: {{name: web, port: {{number: 80}}}}}}
  rules: [{{host: "{}"}}]
)",
                     name, ns, host);
}

std::string DnsTest::IngressPath(const std::string& name, const std::string& ns) {
  return client::PathOf("networking.k8s.io/v1", {"ingresses.networking.k8s.io", ns, name});
}

std::string DnsTest::LoadBalancer(const std::string& name) {
  return fmt::format(
      "---\napiVersion: v1\nkind: Service\nmetadata: {{name: {}}}\nspec: {{type: LoadBalancer, ports: "
      "[{{port: 80}}]}}\n",
      name);
}

std::string DnsTest::ServicePath(const std::string& name) {
  return client::PathOf("v1", {"services", "default", name});
}

void DnsTest::GiveAddresses(Member& member, const std::string& path, const std::string& balancers) {
  SetStatus(member, path, fmt::format("{{loadBalancer: {{ingress: [{}]}}}}", balancers));
}

void DnsTest::SetStatus(Member& member, const std::string& path, const std::string& yaml) {
  Eventually(path + " arrives in " + member.Name(), [&] { return member.Api().Has(path); });
  member.Api().MergePatch(path + "/status", api::ParseYaml("status: " + yaml));
}

void DnsTest::SetEndpoint(Member& member, bool ready, const std::string& ns) {
  const api::Json slice = api::ParseYaml(fmt::format(R"(
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {{name: web-1, labels: {{kubernetes.io/service-name: web}}}}
addressType: IPv4
endpoints: [{{addresses: [10.1.0.1], conditions: {{ready: {}}}}}]
)",
                                                     ready));
  member.Api().Apply(client::PathOf("discovery.k8s.io/v1", {"endpointslices.discovery.k8s.io", ns, "web-1"}),
                     slice, "test");
}

}  // namespace kubefed::e2e
