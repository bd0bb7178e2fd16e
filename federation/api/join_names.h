#pragma once

#include <string>
#include <string_view>

// The marks that `kubefed join` and `unjoin` leave.
namespace kubefed::api {

// A label on what join makes in a member. Its value tells one hub's objects from another's.
inline constexpr std::string_view kAccountLabel = "join.federation.kubernetes.io/hub";
// A label on a member's credentials Secret. Its value is the member's name.
inline constexpr std::string_view kCredentialsLabel = "join.federation.kubernetes.io/cluster";
// On that Secret: its token is of the hub's own account, so the hub renews it.
inline constexpr std::string_view kRenewToken = "join.federation.kubernetes.io/renew-token";
// On a Cluster: how it was joined, and how far an unjoin has come.
inline constexpr std::string_view kJoinRecord = "join.federation.kubernetes.io/record";

// The name of the hub's account in a member, and of its Lease. `hub_id` is the UID of the hub's
// federation-system.
[[nodiscard]] inline std::string AccountName(std::string_view hub_id) {
  return "kubefed-" + std::string(hub_id.substr(0, hub_id.find('-')));
}

}  // namespace kubefed::api
