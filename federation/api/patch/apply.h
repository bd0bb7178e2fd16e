#pragma once

#include <string>

#include "federation/api/schema/field_set.h"
#include "federation/api/schema/kind.h"

// Server-side apply and field ownership, as in kube-apiserver.
namespace kubefed::api {

struct FieldManager {
  std::string name;
  // Empty, "status" or "scale". Objects are always of the parent kind: for "scale", a configuration holds
  // only the parent's replicas. A manager never comes to own what its subresource cannot write.
  std::string subresource;
  std::string time;  // Now, in RFC 3339.
};

// Sets the managedFields of `updated`, the checked result of a create, update or patch. `live` is null
// for a create. Both are in the kind's version.
void RecordUpdate(const Kind& kind, const Json* live, Json& updated, const FieldManager& manager);

// The object after applying `config`, with its managedFields. `live` is null if there is none. Throws a
// 409 that names managers and fields, or a 400 if `config` does not fit the schema. The result still needs
// CheckStructure, and not RecordUpdate. An apply that changes nothing gives a result equal to `live`.
[[nodiscard]] Json Apply(const Kind& kind, const Json* live, const Json& config, const FieldManager& manager,
                         bool force);

// What a server records for an apply of `config` to the main resource.
[[nodiscard]] FieldSet AppliedFields(const Kind& kind, const Json& config);
// `config` merged into `live`, with nothing pruned and no ownership recorded.
[[nodiscard]] Json MergeApplied(const Kind& kind, const Json& live, const Json& config);
// Removes each member of the set, with all below it.
void RemoveFields(const Kind& kind, Json& object, const FieldSet& fields);

}  // namespace kubefed::api
