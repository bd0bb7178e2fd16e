#pragma once

#include "federation/client/tokens.h"
#include "sync/rounds.h"

namespace kubefed::sync {

// Early, so that the hub can be away for most of a token's life and still get in.
[[nodiscard]] base::WallTime RenewalTime(const client::TokenClaims& claims);

// Replaces the tokens that `kubefed join` stored, using each to ask for its successor.
class TokenRenewal {
 public:
  TokenRenewal(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
               Members members);

 private:
  base::Task<base::Duration> RenewIfDue(Member member);

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  client::Connector connect_;
  std::map<std::string, base::Instant> last_renewed_;  // By the member's name.
  Rounds rounds_;
};

}  // namespace kubefed::sync
