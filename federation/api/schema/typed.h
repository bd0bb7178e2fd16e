#pragma once

#include <string>

#include "federation/api/schema/field_set.h"
#include "federation/api/schema/schema.h"

// Values seen through their types: which parts can have an owner of their own, and how two values merge.
namespace kubefed::api {

// The path element of an item in a list that is not atomic.
[[nodiscard]] std::string ItemElement(const Type& list, const Json& item);
// Throws BadRequest if such a list holds two items with one key, or an item with none.
void CheckListKeys(const Type& type, const Json& value);

// What someone who applies the value owns.
[[nodiscard]] FieldSet FieldsOf(const Type& type, const Json& value);
// Adds each declared field that has members below it.
[[nodiscard]] FieldSet WithEnclosingFields(const Type& type, FieldSet set);

struct Changes {
  FieldSet set;  // Added or modified.
  FieldSet removed;
};
[[nodiscard]] Changes Compare(const Type& type, const Json& before, const Json& after);

void MergeInto(const Type& type, Json& live, const Json& config);

enum class Emptied { kStays, kBecomesNull };
void Remove(const Type& type, Json& value, const FieldSet& fields, Emptied emptied);

}  // namespace kubefed::api
