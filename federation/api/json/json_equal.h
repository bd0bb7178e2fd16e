#pragma once

#include "federation/api/json/json.h"

namespace kubefed::api {

// As `==`, which in Boost 1.81 copies every entry of an object at every level, and so takes memory for a
// value's size times its depth. Use these for values that a user or a member supplies.
[[nodiscard]] bool Equal(const Json& a, const Json& b);
[[nodiscard]] bool Equal(const JsonObject& a, const JsonObject& b);
[[nodiscard]] bool Equal(const JsonArray& a, const JsonArray& b);

}  // namespace kubefed::api
