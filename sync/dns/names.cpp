#include "sync/dns/names.h"

#include <array>

#include <arpa/inet.h>

#include "selectors/syntax.h"

namespace kubefed::dns {

std::string CanonicalAddress(const std::string& text) {
  const int family = !text.contains(':') ? AF_INET : AF_INET6;
  in6_addr bytes{};
  std::array<char, INET6_ADDRSTRLEN> canonical{};
  if (inet_pton(family, text.c_str(), &bytes) != 1) return "";
  return inet_ntop(family, &bytes, canonical.data(), canonical.size());
}

bool IsHostName(std::string_view name) {
  if (!selectors::IsDnsSubdomain(name)) return false;
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
    if (!selectors::IsDnsLabel(name.substr(0, dot))) return false;
    name.remove_prefix(dot + 1);
  }
  return selectors::IsDnsLabel(name);
}

bool IsInZone(std::string_view host, std::string_view zone) {
  if (host.starts_with("*.")) host.remove_prefix(2);
  if (!IsHostName(host) || !host.ends_with(zone)) return false;
  host.remove_suffix(zone.size());
  return host.empty() || host.ends_with('.');
}

}  // namespace kubefed::dns
