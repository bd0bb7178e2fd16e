#pragma once

#include "federation/client/tokens.h"
#include "sync/connection/periodic_runner.h"

namespace kubefed::sync {

// Early, so that the hub can be away for most of a token's life and still get in.
[[nodiscard]] base::WallTime RenewalTime(const client::TokenClaims& claims);

// Replaces the tokens that `kubefed join` stored, using each to ask for its successor.
class TokenRenewal {
 public:
  TokenRenewal(registry::Registry& registry, base::Clock& clock, client::Connector connect,
               MemberLister members);

 private:
  base::Task<base::Duration> RenewIfDue(Member member);

  registry::Registry& registry_;
  base::Clock& clock_;
  client::Connector connect_;
  std::map<std::string, base::Instant> last_renewed_;  // By the member's name.
  PeriodicRunner runner_;
};

}  // namespace kubefed::sync
