#pragma once

#include "federation/api/schema/kind.h"

namespace kubefed::registry {

// What the hub checks beyond structure: names, labels and sizes, Secrets, ConfigMaps, Clusters and
// definitions. Members check the rest. Throws a 422 that quotes no data. `live` is null for a create.
void Validate(const api::Kind& kind, const api::Key& key, const api::Json* live, const api::Json& object);

}  // namespace kubefed::registry
