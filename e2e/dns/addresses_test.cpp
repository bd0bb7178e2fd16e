// The addresses in a federated object's status, which need no DNS.
#include "e2e/dns/fixture.h"

namespace kubefed::e2e {
namespace {

constexpr std::string_view kGatewayDefinition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gateways.gateway.networking.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: {kind: Gateway, plural: gateways}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns: [{name: Address, type: string, jsonPath: ".status.addresses[*].value"}]
)";

class Addresses : public DnsTest {
 protected:
  void AwaitPrinted(const std::string& kind, const std::string& addresses) {
    Eventually("kubectl prints " + addresses, [&] {
      const std::string table = fed.Kubectl({"get", kind, "web"});
      if (!table.contains(" " + addresses + " ")) throw std::runtime_error(table);
      return true;
    });
  }
};

TEST_F(Addresses, OfAllCopiesArePrinted) {
  const auto members = JoinMembers({"region=eu", "region=asia"});
  fed.Apply(Ingress("web", "shop.example.com") + LoadBalancer("web"));
  for (const auto& [kind, path] :
       api::StringMap{{"ingress", IngressPath("web")}, {"service", ServicePath("web")}}) {
    GiveAddresses(*members[0], path, "{ip: 192.0.2.1}");
    GiveAddresses(*members[1], path, "{ip: 192.0.2.2}, {hostname: localhost}");
    AwaitPrinted(kind, "localhost,192.0.2.1,192.0.2.2");
    GiveAddresses(*members[1], path, "");
    AwaitPrinted(kind, "192.0.2.1");
  }
  EXPECT_THAT(members[0]->HubRequests(),
              testing::Each(testing::Field(&AuditedRequest::resource, testing::Ne("endpointslices"))));
}

TEST_F(Addresses, OfGatewaysArePrinted) {
  const auto members = JoinMembers({"region=eu", "region=asia"});
  fed.Apply(std::string(kGatewayDefinition));
  fed.Apply(
      "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web}, spec: "
      "{gatewayClassName: any}}");
  const std::string path = "/apis/gateway.networking.k8s.io/v1/namespaces/default/gateways/web";
  SetStatus(*members[0], path, "{addresses: [{type: IPAddress, value: 192.0.2.1}]}");
  SetStatus(*members[1], path, "{addresses: [{type: IPAddress, value: 192.0.2.2}]}");
  AwaitPrinted("gateway", "192.0.2.1,192.0.2.2");
}

}  // namespace
}  // namespace kubefed::e2e
