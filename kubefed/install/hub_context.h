#pragma once

#include <string>

#include "kubefed/cli/session.h"
#include "kubefed/install/data_folder.h"

// The kubeconfig contexts that lead to a hub.
namespace kubefed::cli {

// A scoped context's server ends in /clusters/ and the selector in base64url.
[[nodiscard]] client::Endpoint Scoped(client::Endpoint endpoint, std::string_view selector);
[[nodiscard]] client::Endpoint Unscoped(client::Endpoint endpoint);

// With a new certificate for an administrator.
[[nodiscard]] client::Endpoint AdminEndpoint(const Identity& identity, const Address& address,
                                             base::WallTime now);

// The federation's authority and settings, from its data folder or host cluster.
[[nodiscard]] Identity IdentityOf(Session& session, const std::string& context);

// Replaces the context's certificate first if it is near its end, and warns if that cannot be done.
[[nodiscard]] client::Endpoint ResolveAndRenew(Session& session, const std::string& context);

// Throws if writing a context of this name would replace entries that are not this federation's.
void CheckContextIsFree(Session& session, const std::string& name, std::string_view federation_uid);
// Keeps the namespace that the user chose for it.
void PutContext(Session& session, const std::string& name, client::Endpoint endpoint,
                client::FederationMark mark);

}  // namespace kubefed::cli
