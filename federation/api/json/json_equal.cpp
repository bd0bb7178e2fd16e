#include "federation/api/json/json_equal.h"

#include <algorithm>

namespace kubefed::api {

bool Equal(const Json& a, const Json& b) {
  if (a.is_object()) return b.is_object() && Equal(a.get_object(), b.get_object());
  if (a.is_array()) return b.is_array() && Equal(a.get_array(), b.get_array());
  return a == b;
}

bool Equal(const JsonObject& a, const JsonObject& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const auto& entry) {
           const Json* other = b.if_contains(entry.key());
           return other && Equal(entry.value(), *other);
         });
}

bool Equal(const JsonArray& a, const JsonArray& b) {
  return std::ranges::equal(a, b, [](const Json& x, const Json& y) { return Equal(x, y); });
}

}  // namespace kubefed::api
