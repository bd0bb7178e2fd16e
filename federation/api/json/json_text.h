#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "federation/api/json/json.h"

// What the JSON and YAML readers and writers share.
namespace kubefed::api {

// A list, an event and managedFields each wrap an object that may itself be kMaxNesting deep.
inline constexpr size_t kMaxParsedNesting = kMaxNesting + 16;
// So that a reply's size does not grow with the number of mistakes.
inline constexpr size_t kMaxReportedFields = 100;

// One or more values, one after the other.
[[nodiscard]] std::vector<Json> ParseJsonStream(std::string_view text);
// The nearest double to a decimal, as an int64 if it is whole. Null if it is malformed or too large.
[[nodiscard]] Json ParseDecimal(std::string_view text);
// Zero for a scalar.
[[nodiscard]] size_t Nesting(const Json& value);
// About the bytes that a copy takes in memory.
[[nodiscard]] size_t Footprint(const Json& value);
[[nodiscard]] std::vector<const boost::json::key_value_pair*> SortedEntries(const JsonObject& object);
// `parent.name`, cut short if it is very long.
[[nodiscard]] std::string FieldPath(std::string parent, std::string_view name);

}  // namespace kubefed::api
