#include "sync/connection/token_renewal.h"

#include <algorithm>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// Timers stand still while the machine sleeps, and a token's life does not, so we look often. It is also the
// least time between renewals, whatever a member's tokens or clock say.
constexpr auto kInterval = 1min;

}  // namespace

base::WallTime RenewalTime(const client::TokenClaims& claims) {
  const auto age =
      std::min<std::chrono::seconds>((claims.expires - claims.issued) / 3, std::chrono::days(30));
  return std::min<base::WallTime>(claims.issued + age, claims.expires - 20min);
}

TokenRenewal::TokenRenewal(registry::Registry& registry, base::Clock& clock, client::Connector connect,
                           MemberLister members)
    : registry_(registry),
      clock_(clock),
      connect_(std::move(connect)),
      runner_(registry, clock, std::move(members), "renew the token",
              std::bind_front(&TokenRenewal::RenewIfDue, this)) {}

base::Task<base::Duration> TokenRenewal::RenewIfDue(Member member) {
  const auto claims = client::ClaimsOf(member.endpoint.token);
  if (!claims || clock_.Today() < RenewalTime(*claims)) co_return kInterval;
  const auto last = last_renewed_.find(member.cluster.name);
  if (last != last_renewed_.end() && clock_.Now() < last->second + kInterval) co_return kInterval;
  const api::Key key{std::string(api::kSecrets), std::string(api::kSystemNamespace),
                     member.cluster.secret_name};
  const api::ObjectPtr stored = registry_.Find(key);
  if (!stored || api::StringAt(stored->Parse(), {"metadata", "annotations", api::kRenewToken}) != "true")
    co_return kInterval;
  if (clock_.Today() >= claims->expires)
    throw std::runtime_error(fmt::format("it expired at {}; run `kubefed join {}`",
                                         base::FormatTime(claims->expires), member.cluster.name));

  const auto transport = connect_(member.endpoint);
  const std::string token = co_await client::RequestToken(*transport, claims->ns, claims->account);
  last_renewed_[member.cluster.name] = clock_.Now();
  const auto replace = [&](api::Json& secret) {
    // Someone may have changed the credentials meanwhile, and theirs win.
    if (api::StringAt(secret, {"metadata", "resourceVersion"}) == std::to_string(stored->revision))
      api::Ensure(secret, {"data", api::kCredentialToken}) = base::EncodeBase64(token);
  };
  co_await registry_.Edit(key, replace);
  base::LogInfo("renewed the token of {}", member.cluster.name);
  co_return kInterval;
}

}  // namespace kubefed::sync
