#include "sync/dns/reading.h"

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"

namespace kubefed::dns {
namespace {

using api::ParseYaml;
using testing::ElementsAre;
using Hosts = std::map<std::string, Backends>;

TEST(HostsOf, AnIngressAreThoseInTheZone) {
  const api::Json ingress = ParseYaml(R"(
spec:
  defaultBackend: {service: {name: fallback}}
  rules:
  - {host: example.com}
  - {host: "*.example.com", http: {paths: [{backend: {service: {name: a}}}, {backend: {service: {name: b}}}]}}
  - {host: files.example.com, http: {paths: [{backend: {resource: {name: bucket}}}]}}
  - {host: notexample.com}
  - {host: a/b.example.com}
  - {host: "a.*.example.com"}
  - {http: {paths: [{backend: {service: {name: hostless}}}]}}
)");
  EXPECT_EQ(HostsOf({std::string(kIngresses), "shop", "web"}, ingress, "example.com"),
            (Hosts{{"example.com", {"fallback"}}, {"*.example.com", {"a", "b"}}, {"files.example.com", {}}}));
}

TEST(HostsOf, AServiceNeedALoadBalancer) {
  const api::Key key{std::string(kServices), "shop", "cart"};
  EXPECT_EQ(HostsOf(key, ParseYaml("spec: {type: LoadBalancer}"), "example.com"), (Hosts{{"", {"cart"}}}));
  EXPECT_EQ(HostsOf(key, ParseYaml("spec: {type: NodePort}"), "example.com"), Hosts());
}

TEST(BalancersOf, PrefersAddressesAndDropsNonsense) {
  const Balancers balancers = BalancersOf(ParseYaml(R"(loadBalancer: {ingress: [
    {ip: "2001:DB8:0::1"}, {ip: 192.0.2.1, hostname: unused.example}, {hostname: lb.example}, {ip: 1.2.3, hostname: "a b"}]})"));
  EXPECT_THAT(balancers.addresses, ElementsAre("192.0.2.1", "2001:db8::1"));
  EXPECT_THAT(balancers.host_names, ElementsAre("lb.example"));
}

TEST(ReadyServiceOf, NeedsOneEndpointThatIsNotUnready) {
  const auto with = [](const std::string& endpoints) {
    return ReadyServiceOf(
        ParseYaml("metadata: {labels: {kubernetes.io/service-name: web}}\nendpoints: " + endpoints));
  };
  EXPECT_EQ(with("null"), "");
  EXPECT_EQ(with("[{conditions: {ready: false}}]"), "");
  EXPECT_EQ(with("[{conditions: {ready: false}}, {conditions: {ready: true}}]"), "web");
  EXPECT_EQ(with("[{addresses: [10.0.0.1]}]"), "web");
}

}  // namespace
}  // namespace kubefed::dns
