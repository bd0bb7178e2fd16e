#pragma once

#include <string>
#include <vector>

#include "federation/api/json/reflect.h"

namespace kubefed::dns {

inline constexpr std::string_view kCoreDns = "coredns";
inline constexpr std::string_view kExternalDns = "external-dns";

// What `init` records.
struct Settings {
  std::string provider;
  std::string zone;  // In lower case, with no final dot.
  int ttl_seconds = 30;
  // The etcd that CoreDNS reads, and the `path` of its plugin. Certificates and keys are PEM.
  std::vector<std::string> etcd_servers;
  std::string etcd_path = "/skydns";
  std::string etcd_authority;
  std::string etcd_certificate;
  std::string etcd_key;
};
BOOST_DESCRIBE_STRUCT(Settings, (),
                      (provider, zone, ttl_seconds, etcd_servers, etcd_path, etcd_authority, etcd_certificate,
                       etcd_key))

}  // namespace kubefed::dns
