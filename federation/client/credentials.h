#pragma once

#include "federation/api/cluster.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// How the hub reaches a member. Throws api::StatusError, which quotes none of the Secret's values, if the
// address is not HTTPS or the Secret holds no whole credential.
[[nodiscard]] Endpoint EndpointOf(const api::Cluster& cluster, const api::Json& secret);
// The `data` of a Secret from which EndpointOf reads this endpoint back.
[[nodiscard]] api::Json CredentialsData(const Endpoint& endpoint);

}  // namespace kubefed::client
