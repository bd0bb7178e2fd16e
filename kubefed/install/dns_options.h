#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubefed/cli/command.h"
#include "sync/dns/settings.h"

namespace kubefed::cli {

// The --dns-* flags of init.
struct DnsOptions {
  std::string provider;
  std::string zone;
  base::Duration ttl{};
  std::vector<std::string> etcd_servers;
  std::string etcd_path;
  std::string etcd_authority_file;
  std::string etcd_certificate_file;
  std::string etcd_key_file;

  bool operator==(const DnsOptions&) const = default;
};

[[nodiscard]] std::vector<Option> DnsFlags(DnsOptions& options);
// What the flags don't mention stays as it was. None: DNS is off. Throws if the result could not work.
[[nodiscard]] std::optional<dns::Settings> WithDnsFlags(const std::optional<dns::Settings>& recorded,
                                                        const DnsOptions& options);

}  // namespace kubefed::cli
