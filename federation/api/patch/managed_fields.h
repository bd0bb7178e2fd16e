#pragma once

#include <string>
#include <vector>

#include "federation/api/schema/field_set.h"

namespace kubefed::api {

enum class Operation { kApply, kUpdate };

// One entry of metadata.managedFields.
struct ManagedFields {
  std::string manager;
  Operation operation = Operation::kUpdate;
  std::string api_version;
  std::string time;
  std::string subresource;
  FieldSet fields;

  bool operator==(const ManagedFields&) const = default;
};

// Throws BadRequest if an entry is malformed.
[[nodiscard]] std::vector<ManagedFields> ReadManagedFields(const Json& object);
// In kube-apiserver's order, without the entries that own nothing.
void WriteManagedFields(Json& object, std::vector<ManagedFields> entries);

}  // namespace kubefed::api
