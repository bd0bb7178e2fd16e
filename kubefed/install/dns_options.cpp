#include "kubefed/install/dns_options.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "kubefed/install/etcd_setup.h"
#include "sync/dns/names.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kNoProvider = "none";

void Require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

std::string ZoneName(const std::string& text) {
  std::string zone = boost::to_lower_copy(text);
  if (zone.ends_with('.')) zone.pop_back();
  Require(dns::IsHostName(zone),
          fmt::format(R"(--dns-zone-name must be a name such as example.com, not "{}")", text));
  return zone;
}

int TtlSeconds(base::Duration ttl) {
  Require(ttl <= std::chrono::days(1), "--dns-ttl must be at most 1d");
  return static_cast<int>(std::chrono::ceil<std::chrono::seconds>(ttl).count());
}

void TakePem(const std::string& file, std::string& pem) {
  if (!file.empty()) pem = ReadPemFile(file);
}

void TakeEtcdFlags(const DnsOptions& options, dns::Settings& settings) {
  if (!options.etcd_servers.empty()) settings.etcd_servers = options.etcd_servers;
  if (!options.etcd_path.empty()) settings.etcd_path = options.etcd_path;
  TakePem(options.etcd_authority_file, settings.etcd_authority);
  TakePem(options.etcd_certificate_file, settings.etcd_certificate);
  TakePem(options.etcd_key_file, settings.etcd_key);

  Require(!settings.etcd_servers.empty(), "--dns-provider coredns needs --dns-etcd-servers");
  for (const std::string& server : settings.etcd_servers)
    CheckEtcdServer(server, !options.etcd_authority_file.empty() || !options.etcd_certificate_file.empty());
  Require(settings.etcd_path.starts_with('/') && !settings.etcd_path.ends_with('/'),
          "--dns-etcd-path must start with a slash, and not end with one");
  Require(settings.etcd_certificate.empty() == settings.etcd_key.empty(),
          "--dns-etcd-certfile and --dns-etcd-keyfile go together");
}

}  // namespace

std::vector<Option> DnsFlags(DnsOptions& options) {
  return {
      {.name = "--dns-provider",
       .value = &options.provider,
       .help = "Where to publish the names of Ingresses and LoadBalancer Services",
       .choices = {std::string(dns::kCoreDns), std::string(dns::kExternalDns), std::string(kNoProvider)}},
      {"--dns-zone-name", &options.zone, "The zone in which to publish them, such as example.com"},
      {"--dns-ttl", &options.ttl, "Of the records (default 30s)"},
      {"--dns-etcd-servers", &options.etcd_servers, "For coredns: the URLs of the etcd that it reads"},
      {"--dns-etcd-path", &options.etcd_path, "The path in its Corefile (default /skydns)"},
      {"--dns-etcd-cafile", &options.etcd_authority_file, "That etcd's authority (default: the system's)"},
      {"--dns-etcd-certfile", &options.etcd_certificate_file, "A client certificate for that etcd"},
      {"--dns-etcd-keyfile", &options.etcd_key_file, "Its key"},
  };
}

std::optional<dns::Settings> WithDnsFlags(const std::optional<dns::Settings>& recorded,
                                          const DnsOptions& options) {
  dns::Settings settings = recorded.value_or(dns::Settings());
  if (!options.provider.empty()) settings.provider = options.provider;
  if (settings.provider.empty() || settings.provider == kNoProvider) {
    Require(options == DnsOptions{.provider = options.provider},
            "the other --dns flags need --dns-provider coredns or external-dns");
    return std::nullopt;
  }
  if (!options.zone.empty()) settings.zone = ZoneName(options.zone);
  Require(!settings.zone.empty(), "--dns-provider needs --dns-zone-name");
  if (options.ttl > base::Duration::zero()) settings.ttl_seconds = TtlSeconds(options.ttl);
  if (settings.provider == dns::kCoreDns) {
    TakeEtcdFlags(options, settings);
    return settings;
  }
  Require(options == DnsOptions{.provider = options.provider, .zone = options.zone, .ttl = options.ttl},
          "the --dns-etcd flags are for --dns-provider coredns");
  return dns::Settings{
      .provider = settings.provider, .zone = settings.zone, .ttl_seconds = settings.ttl_seconds};
}

}  // namespace kubefed::cli
