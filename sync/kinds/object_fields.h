#pragma once

#include <span>

#include "federation/api/json/json.h"

namespace kubefed::sync {

// Short ways for the rules of kinds to read and edit an object.

[[nodiscard]] std::string_view NameOf(const api::Json& object);
[[nodiscard]] std::string_view LabelOf(const api::Json& object, std::string_view key);
[[nodiscard]] std::string_view SentNoteOf(const api::Json& object);
[[nodiscard]] bool IsNamed(const api::Json& object, std::string_view ns, std::string_view name);
[[nodiscard]] bool HasItem(const api::JsonArray& list, const api::Json& item);
[[nodiscard]] bool IsOwned(const api::Json& object);
void EraseAnnotations(api::Json& object, std::initializer_list<std::string_view> keys);
[[nodiscard]] std::span<api::Json> ItemsAt(api::Json& object, api::JsonPath path);

// The wanted items and the member's own, in the order of the member's list, so that a settled list stays
// equal.
api::JsonArray MergeItems(const api::JsonArray& wanted, const api::JsonArray& live,
                          const auto& is_members_own) {
  api::JsonArray merged;
  for (const api::Json& item : live) {
    if (HasItem(wanted, item) || is_members_own(item)) merged.push_back(item);
  }
  for (const api::Json& item : wanted) {
    if (!HasItem(merged, item)) merged.push_back(item);
  }
  return merged;
}

}  // namespace kubefed::sync
