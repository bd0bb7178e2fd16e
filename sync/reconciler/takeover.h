#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/patch/apply.h"

// An apply prunes only the fields that are ours alone. These say which of other managers' fields must become
// ours first, for the apply to give what the user declared.
namespace kubefed::sync {

// For adoption: all that kubectl, Helm or a GitOps tool wrote, and nothing that a controller did.
[[nodiscard]] api::FieldSet DeployersFields(const api::Json& live);

// What others own under a top-level field.
[[nodiscard]] api::FieldSet IntrudingFields(const api::Json& live, std::string_view field);

// What others put in the place of something we declared: port 81 for port 80, `valueFrom` for `value`.
// Each is a guess at why a repair was refused, smallest first.
[[nodiscard]] std::vector<api::FieldSet> ReplacedFields(const api::Json& live, const api::FieldSet& declared);

// `live` with those fields moved to our entry in its managedFields.
[[nodiscard]] api::Json TakeFields(api::Json live, const api::FieldSet& fields);

// The other managers of fields that we declared, for a report.
[[nodiscard]] std::string Rivals(const api::Json& live, const api::FieldSet& declared);

}  // namespace kubefed::sync
