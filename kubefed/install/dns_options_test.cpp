#include "kubefed/install/dns_options.h"

#include <gmock/gmock.h>

namespace kubefed::cli {
namespace {

using namespace std::chrono_literals;

const std::vector<std::string> kEtcd = {"http://127.0.0.1:2379"};

TEST(DnsFlags, KeepWhatTheyDoNotMention) {
  EXPECT_FALSE(WithDnsFlags(std::nullopt, {}));
  auto settings =
      WithDnsFlags(std::nullopt, {.provider = "coredns", .zone = "Example.COM.", .etcd_servers = kEtcd});
  settings = WithDnsFlags(settings, {.ttl = 1500ms});
  EXPECT_EQ(
      api::Serialize(api::ToJson(settings)),
      R"({"etcdPath":"/skydns","etcdServers":["http://127.0.0.1:2379"],"provider":"coredns","ttlSeconds":2,"zone":"example.com"})");
  EXPECT_THAT(WithDnsFlags(settings, {.provider = "external-dns"})->etcd_servers, testing::IsEmpty());
  EXPECT_FALSE(WithDnsFlags(settings, {.provider = "none"}));
}

TEST(DnsFlags, RefuseWhatCouldNotWork) {
  const std::pair<DnsOptions, const char*> cases[] = {
      {{.zone = "example.com"}, "need --dns-provider"},
      {{.provider = "external-dns"}, "needs --dns-zone-name"},
      {{.provider = "external-dns", .zone = "*.example.com"}, "a name such as"},
      {{.provider = "external-dns", .zone = "example.com", .ttl = 25h}, "at most"},
      {{.provider = "external-dns", .zone = "example.com", .etcd_servers = kEtcd},
       "are for --dns-provider coredns"},
      {{.provider = "coredns", .zone = "example.com"}, "needs --dns-etcd-servers"},
      {{.provider = "coredns", .zone = "example.com", .etcd_servers = {"etcd:2379"}}, "not a URL"},
      {{.provider = "coredns", .zone = "example.com", .etcd_servers = kEtcd, .etcd_path = "/"}, "slash"},
      {{.provider = "coredns", .zone = "example.com", .etcd_servers = kEtcd, .etcd_key_file = "/dev/null"},
       "not a PEM file"},
  };
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { return WithDnsFlags(std::nullopt, refused.first); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(refused.second)));
  }
}

}  // namespace
}  // namespace kubefed::cli
