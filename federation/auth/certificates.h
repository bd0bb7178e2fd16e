#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "federation/base/timestamp.h"

// X.509 with P-256 keys. Everything here throws std::runtime_error.
namespace kubefed::auth {

// Both are PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

struct Validity {
  base::WallTime not_before;
  base::WallTime not_after;

  // Starts a little before `now`, for clocks that run behind.
  [[nodiscard]] static Validity For(base::WallTime now, std::chrono::seconds lifetime);
  // When two thirds of the lifetime have passed.
  [[nodiscard]] base::WallTime RenewAt() const;
};

[[nodiscard]] KeyPair MakeAuthority(std::string_view name, Validity validity);
// `hosts` are DNS names and IP addresses.
[[nodiscard]] KeyPair IssueServerCertificate(const KeyPair& authority, const std::vector<std::string>& hosts,
                                             Validity validity);
// The user is the common name and the groups are organisations, as in Kubernetes.
[[nodiscard]] KeyPair IssueClientCertificate(const KeyPair& authority, std::string_view user,
                                             const std::vector<std::string>& groups, Validity validity);
// A new key and certificate for the same user and groups. Refuses one that the authority did not sign.
[[nodiscard]] KeyPair RenewClientCertificate(const KeyPair& authority, std::string_view certificate,
                                             Validity validity);

[[nodiscard]] Validity ValidityOf(std::string_view certificate);

}  // namespace kubefed::auth
