#include "federation/api/json/yaml_scalar.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "federation/api/json/json_text.h"

namespace kubefed::api {
namespace {

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Null if it is not one.
Json ParseInteger(std::string_view digits, bool negative) {
  int base = digits.starts_with('0') ? 8 : 10;
  const size_t prefix =
      digits.size() > 2 && base == 8 ? std::string_view("xXoObB").find(digits[1]) : digits.npos;
  if (prefix != digits.npos) {
    base = prefix < 2 ? 16 : prefix < 4 ? 8 : 2;
    digits.remove_prefix(2);
  }
  uint64_t size = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, base);
  if (error != std::errc() || end != digits.end()) return nullptr;
  const uint64_t largest = uint64_t{std::numeric_limits<int64_t>::max()} + (negative ? 1 : 0);
  if (size > largest) return static_cast<double>(size) * (negative ? -1 : 1);
  return static_cast<int64_t>(negative ? 0 - size : size);
}

Json ParseNumber(std::string text) {
  if (!text.starts_with('.')) std::erase(text, '_');
  const bool negative = text.starts_with('-');
  const std::string_view digits = std::string_view(text).substr(negative || text.starts_with('+') ? 1 : 0);
  if (IsOneOf(digits, {".inf", ".Inf", ".INF"}) || IsOneOf(text, {".nan", ".NaN", ".NAN"}))
    return std::numeric_limits<double>::infinity();
  if (digits.find_first_of(".0123456789") != 0) return nullptr;
  Json integer = ParseInteger(digits, negative);
  return integer.is_null() ? ParseDecimal(negative ? text : digits) : integer;
}

}  // namespace

Json ResolvePlainScalar(std::string_view text) {
  if (text.size() <= 5) {
    if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
    if (IsOneOf(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"})) return true;
    if (IsOneOf(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"}))
      return false;
  }
  if (text.substr(0, 1).find_first_of("+-.0123456789") == 0) {
    if (Json number = ParseNumber(std::string(text)); !number.is_null()) return number;
  }
  return Json(text);
}

}  // namespace kubefed::api
