#pragma once

#include "federation/registry/authorizer.h"

namespace kubefed::registry {

// Throws a 403 if storing `object` would give anyone, on the hub or in any member, more than the user
// holds, or would send a member's credentials elsewhere. `live` is null for a create.
// Puts api::kNeedsRole on a binding that passes only because of what the hub's role grants.
void RefuseEscalation(const Authorizer& authorizer, const ObjectCache& cache, const auth::User& user,
                      const api::Key& key, const api::Json* live, api::Json& object);

}  // namespace kubefed::registry
