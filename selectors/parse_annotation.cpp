#include <algorithm>
#include <cctype>
#include <set>

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "selectors/selector.h"

namespace kubefed::selectors {
namespace {

namespace json = boost::json;

// Every placement weighs every requirement, for each cluster.
constexpr size_t kMaxBytes = 65536;

Operator ReadOperator(std::string_view spelling) {
  using enum Operator;
  static const std::map<std::string_view, Operator> kSpellings = {{"=", kEquals},
                                                                  {"==", kEquals},
                                                                  {"!=", kNotEquals},
                                                                  {"in", kIn},
                                                                  {"In", kIn},
                                                                  {"notin", kNotIn},
                                                                  {"NotIn", kNotIn},
                                                                  {"exists", kExists},
                                                                  {"Exists", kExists},
                                                                  {"!", kDoesNotExist},
                                                                  {"DoesNotExist", kDoesNotExist},
                                                                  {"gt", kGreaterThan},
                                                                  {"Gt", kGreaterThan},
                                                                  {">", kGreaterThan},
                                                                  {"lt", kLessThan},
                                                                  {"Lt", kLessThan},
                                                                  {"<", kLessThan}};
  const auto found = kSpellings.find(spelling);
  if (found != kSpellings.end()) return found->second;
  throw SyntaxError(fmt::format(
      "\"{}\" is not an operator: use =, !=, In, NotIn, Exists, DoesNotExist, Gt or Lt", spelling));
}

std::string ReadString(const json::value& value, std::string_view what) {
  if (!value.is_string()) throw SyntaxError(fmt::format("{} must be a string", what));
  return std::string(value.get_string());
}

std::vector<std::string> ReadValues(const json::value& list) {
  std::vector<std::string> values;
  if (list.is_null()) return values;
  if (!list.is_array()) throw SyntaxError("\"values\" must be a list");
  for (const json::value& value : list.get_array()) values.push_back(ReadString(value, "each of \"values\""));
  return values;
}

Requirement ReadRequirement(const json::value& item) {
  if (!item.is_object()) throw SyntaxError("each requirement must be an object");
  Requirement requirement;
  std::set<std::string> seen;
  for (const auto& field : item.get_object()) {
    // Federation v1 ignored the case of field names.
    std::string name(field.key());
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    if (!seen.insert(name).second) throw SyntaxError(fmt::format("a requirement has \"{}\" twice", name));
    if (name == "key") {
      requirement.key = ReadString(field.value(), "\"key\"");
    } else if (name == "operator") {
      requirement.op = ReadOperator(ReadString(field.value(), "\"operator\""));
    } else if (name == "values") {
      requirement.values = ReadValues(field.value());
    } else {
      throw SyntaxError(fmt::format("\"{}\" is not one of key, operator and values", name));
    }
  }
  if (!seen.contains("key") || !seen.contains("operator"))
    throw SyntaxError("each requirement needs a key and an operator");
  requirement.Check();
  return requirement;
}

Selector ParseList(std::string_view text) {
  json::error_code error;
  const json::value list = json::parse(text, error);
  if (error) throw SyntaxError("it is not valid JSON: " + error.message());
  if (!list.is_array()) throw SyntaxError("in JSON it must be a list of requirements");
  Selector selector;
  size_t fields = 0;
  for (const json::value& item : list.get_array()) {
    selector.requirements.push_back(ReadRequirement(item));
    fields += item.get_object().size();
  }
  // The parser keeps only the last of two equal names. No valid key or value holds a colon.
  if (fields != static_cast<size_t>(std::ranges::count(text, ':')))
    throw SyntaxError("a requirement has a field twice");
  return selector;
}

}  // namespace

Selector ParseClusterSelector(std::string_view text) {
  if (text.size() > kMaxBytes) throw SyntaxError("it is longer than 64 KiB");
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start != std::string_view::npos && (text[start] == '[' || text[start] == '{')) return ParseList(text);
  Selector selector = ParseLabelSelector(text);
  // These are what an unset template variable looks like.
  if (selector.requirements.empty() || selector.ToString() == "null") {
    throw SyntaxError("it is empty: write [] to select every cluster");
  }
  for (const Requirement& requirement : selector.requirements) {
    if (std::ranges::count(requirement.values, "") > 0) {
      throw SyntaxError(fmt::format("\"{}\" has an empty value: use the JSON form if you mean that",
                                    requirement.ToString()));
    }
  }
  return selector;
}

}  // namespace kubefed::selectors
