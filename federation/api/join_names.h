#pragma once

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

}  // namespace kubefed::api
