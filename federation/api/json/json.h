#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

namespace kubefed::api {

// Take care: `Json{x}` makes an array of one element. Write `Json(x)`.
using Json = boost::json::value;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;
using JsonPath = std::initializer_list<std::string_view>;
using StringMap = std::map<std::string, std::string, std::less<>>;

inline constexpr size_t kMaxNesting = 256;

// Throws BadRequest, which never quotes the text: it may be a Secret. Of two equal keys the last counts,
// and its path goes to `duplicates`. A whole number that fits is an int64, and any other a double.
[[nodiscard]] Json ParseJson(std::string_view text, std::vector<std::string>* duplicates = nullptr);
// Compact, with keys in order, so that equal values give equal bytes.
[[nodiscard]] std::string Serialize(const Json& value);
[[nodiscard]] std::string SerializeIndented(const Json& value);

// Lookups give null or an empty value where the path is missing or holds another type.
[[nodiscard]] const Json* Find(const Json& root, JsonPath path);
[[nodiscard]] Json* Find(Json& root, JsonPath path);
[[nodiscard]] std::string_view StringAt(const Json& root, JsonPath path);
[[nodiscard]] std::optional<int64_t> IntAt(const Json& root, JsonPath path);
[[nodiscard]] bool BoolAt(const Json& root, JsonPath path);
[[nodiscard]] const JsonArray& ArrayAt(const Json& root, JsonPath path);
[[nodiscard]] const JsonObject& ObjectAt(const Json& root, JsonPath path);
[[nodiscard]] StringMap StringMapAt(const Json& root, JsonPath path);

// The value at the path, making objects on the way. A new value is null.
Json& Ensure(Json& root, JsonPath path);
// Whether there was something to erase.
bool Erase(Json& root, JsonPath path);

}  // namespace kubefed::api
