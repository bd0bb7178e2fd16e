#pragma once

#include <string>

#include "federation/api/schema/kind.h"

// The little that the hub adds to what a user wrote.
namespace kubefed::registry {

// The defaults that clients dereference, and a Secret's stringData folded into its data.
void SetDefaults(const api::Key& key, api::Json& object);

// The fields that no writer chooses: identity, times, generation, and the status of a Namespace or a
// CustomResourceDefinition. `live` is null for a create. `kind` is null if it is no longer served.
void SetServerFields(const api::Kind* kind, const api::Key& key, const api::Json* live, api::Json& object,
                     const std::string& now);

}  // namespace kubefed::registry
