#pragma once

#include <set>
#include <string>
#include <string_view>

namespace kubefed::dns {

// IPv4 and IPv6, each as CanonicalAddress writes it.
using Addresses = std::set<std::string>;

// Empty if it is no IP address.
[[nodiscard]] std::string CanonicalAddress(const std::string& text);
// At most 253 characters of RFC 1123 labels, in lower case.
[[nodiscard]] bool IsHostName(std::string_view name);
// The zone itself, a host name below it, or a wildcard for the names below either.
[[nodiscard]] bool IsInZone(std::string_view host, std::string_view zone);

}  // namespace kubefed::dns
