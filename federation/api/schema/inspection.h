#pragma once

#include <string>
#include <vector>

#include "federation/api/json/status.h"
#include "federation/api/schema/schema.h"

namespace kubefed::api {

inline constexpr std::string_view kTypeInvalid = "FieldValueTypeInvalid";

// Each list is cut off at kMaxReportedFields.
struct Findings {
  std::vector<Cause> undecodable;  // What Go could not put into its types.
  std::vector<Cause> invalid;      // What breaks a custom schema.
  std::vector<std::string> unknown;
};

// Drops unknown fields and nulls, and the empty lists and maps that Go would. What is the same in `before`
// is not invalid.
Findings Inspect(const Type& type, Json& value, const Json* before = nullptr);

}  // namespace kubefed::api
