// ExternalDNS itself does not run here. The tests make its requests, with the rights that the manual gives
// it.
#include <fmt/core.h>

#include "e2e/dns/fixture.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

const std::string kEndpoints = "/apis/externaldns.k8s.io/v1alpha1/namespaces/federation-system/dnsendpoints";

class ExternalDns : public DnsTest {
 protected:
  void AwaitEndpoints(const std::string& yaml) {
    Eventually("the endpoints are " + yaml, [&] {
      api::JsonArray all;
      const api::Json list = fed.Hub().Get(kEndpoints);
      for (const api::Json& item : api::ArrayAt(list, {"items"})) {
        for (const api::Json& endpoint : api::ArrayAt(item, {"spec", "endpoints"})) all.push_back(endpoint);
      }
      if (all != api::ParseYaml(yaml)) throw std::runtime_error(api::Serialize(all));
      return true;
    });
  }
  std::string Pending() {
    return std::string(api::StringAt(fed.Hub().Get("/apis/federation/v1beta1/dns"), {"pending"}));
  }
};

TEST_F(ExternalDns, GetsObjectsThatStayInTheHub) {
  TurnOnDns({"--dns-provider", "external-dns", "--dns-ttl", "1m"});
  Member& oslo = *JoinMembers({""})[0];
  fed.Kubectl({"apply", "-f", SourcePath("docs/examples/dns/external-dns-rights.yaml")});
  const std::string kubeconfig =
      fed.Write("external-dns.kubeconfig", fed.Kubefed({"credentials", "external-dns"}));
  fed.Apply(R"(
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata: {name: by-hand, namespace: federation-system}
spec: {endpoints: [{dnsName: www.example.com}]}
)" + Ingress("web", "*.example.com") +
            Ingress("www", "www.example.com"));
  GiveAddresses(oslo, IngressPath("web"), "{ip: 192.0.2.1}, {ip: '2001:db8::1'}");
  GiveAddresses(oslo, IngressPath("www"), "{ip: 192.0.2.1}");
  SetEndpoint(oslo, true);
  AwaitEndpoints(R"([{dnsName: www.example.com},
                     {dnsName: "*.example.com", recordType: A, recordTTL: 60, targets: [192.0.2.1]},
                     {dnsName: "*.example.com", recordType: AAAA, recordTTL: 60, targets: ["2001:db8::1"]}])");
  Eventually("the hub waits for ExternalDNS", [&] { return Pending().starts_with("ExternalDNS"); });

  const auto read = [&] {
    const api::Json list = api::ParseJson(fed.Kubectl(
        {"--kubeconfig", kubeconfig, "get", "dnsendpoints", "-n", "federation-system", "-o", "json"}));
    api::Json ours = api::ArrayAt(list, {"items"}).at(1);
    const int64_t generation = api::IntAt(ours, {"metadata", "generation"}).value();
    api::Ensure(ours, {"status", "observedGeneration"}) = generation;
    fed.Kubectl({"--kubeconfig", kubeconfig, "replace", "--subresource", "status", "-f", "-"},
                api::Serialize(ours));
    Eventually("the hub sees that they were read", [&] { return Pending().empty(); });
  };
  read();

  fed.Kubectl({"delete", "ingress", "web", "www"});
  AwaitEndpoints("[{dnsName: www.example.com}]");
  EXPECT_FALSE(oslo.Api().Has("/apis/externaldns.k8s.io"));
  EXPECT_THAT(fed.Try({"kubefed", "destroy", fed.Name(), "--timeout", "3s"}).err,
              testing::HasSubstr("ExternalDNS has not read"));
  read();
  EXPECT_EQ(api::ArrayAt(fed.Hub().Get(kEndpoints), {"items"}).size(), 1);
  fed.Kubefed({"destroy", fed.Name()});
}

TEST_F(ExternalDns, GetsAnAliasForARegionThatDoesNotServe) {
  TurnOnDns({"--dns-provider", "external-dns"});
  const auto members = SharedMembers(2);
  members[1]->Api().CreateAll(
      "{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {topology.kubernetes.io/region: eu}}}");
  for (Member* member : members) fed.Join(*member);
  fed.Apply(LoadBalancer("web"));
  GiveAddresses(*members[0], ServicePath("web"), "{ip: 192.0.2.1}");
  SetEndpoint(*members[0], true);
  const std::string service = "web.default." + fed.Name() + ".svc";
  AwaitEndpoints(fmt::format(
      R"([{{dnsName: {0}.eu.example.com, recordType: CNAME, recordTTL: 30, targets: [{0}.example.com]}},
                                 {{dnsName: {0}.example.com, recordType: A, recordTTL: 30, targets: [192.0.2.1]}}])",
      service));
}

TEST_F(ExternalDns, GetsNoListFromARestoredHubUntilAMemberIsResumed) {
  TurnOnDns({"--dns-provider", "external-dns"});
  JoinMembers({""});
  AwaitEndpoints("[]");
  const std::string backup = fed.Home() / "backup";
  fed.Kubefed({"backup", backup});
  fed.Kubefed({"restore", backup, "--replace", "--no-start"});
  fed.StartHub();
  EXPECT_EQ(fed.Hub().Send({.target = kEndpoints}).code, 503);
  fed.Kubefed({"resume", "--all"});
  AwaitEndpoints("[]");
}

}  // namespace
}  // namespace kubefed::e2e
