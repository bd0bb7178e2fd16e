#include "selectors/selector.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include "selectors/syntax.h"

namespace kubefed::selectors {
namespace {

std::optional<int64_t> ToInteger(std::string_view text) {
  int64_t number = 0;
  const auto result = std::from_chars(text.begin(), text.end(), number);
  return result.ec == std::errc() && result.ptr == text.end() ? std::optional(number) : std::nullopt;
}

bool Compares(Operator op) { return op == Operator::kGreaterThan || op == Operator::kLessThan; }

void CheckValueCount(const Requirement& requirement) {
  using enum Operator;
  const size_t count = requirement.values.size();
  const auto refuse = [&](std::string_view rule) {
    throw SyntaxError(fmt::format("the requirement on \"{}\" {}, and has {}", requirement.key, rule, count));
  };
  if (requirement.op == kExists || requirement.op == kDoesNotExist) {
    if (count != 0) refuse("takes no values");
  } else if (requirement.op == kIn || requirement.op == kNotIn) {
    if (count == 0) refuse("needs at least one value");
  } else if (count != 1) {
    refuse("needs exactly one value");
  }
}

}  // namespace

void Requirement::Check() const {
  if (!IsLabelKey(key)) throw SyntaxError(fmt::format("\"{}\" is not a valid label key", key));
  CheckValueCount(*this);
  for (const std::string& value : values) {
    if (!IsLabelValue(value)) throw SyntaxError(fmt::format("\"{}\" is not a valid label value", value));
    if (Compares(op) && !ToInteger(value))
      throw SyntaxError(fmt::format("\"{}\" is not a 64-bit integer", value));
  }
}

bool Requirement::Matches(const Labels& labels) const {
  using enum Operator;
  const auto label = labels.find(key);
  if (label == labels.end()) return op == kNotEquals || op == kNotIn || op == kDoesNotExist;
  if (Compares(op)) {
    const auto number = ToInteger(label->second);
    const auto bound = ToInteger(values.at(0));
    return number && (op == kGreaterThan ? number > bound : number < bound);
  }
  const bool listed = std::ranges::find(values, label->second) != values.end();
  return op == kExists || (op != kDoesNotExist && listed == (op == kEquals || op == kIn));
}

std::string Requirement::ToString() const {
  const std::string list = fmt::format("{}", fmt::join(values, ","));
  switch (op) {
    case Operator::kEquals:
      return key + "=" + list;
    case Operator::kNotEquals:
      return key + "!=" + list;
    case Operator::kIn:
      return key + " in (" + list + ")";
    case Operator::kNotIn:
      return key + " notin (" + list + ")";
    case Operator::kGreaterThan:
      return key + ">" + list;
    case Operator::kLessThan:
      return key + "<" + list;
    case Operator::kDoesNotExist:
      return "!" + key;
    case Operator::kExists:
      break;
  }
  return key;
}

const Requirement* Selector::FirstUnmet(const Labels& labels) const {
  const auto unmet =
      std::ranges::find_if(requirements, [&](const Requirement& r) { return !r.Matches(labels); });
  return unmet == requirements.end() ? nullptr : &*unmet;
}

std::string Selector::ToString() const {
  std::string text;
  for (const Requirement& requirement : requirements)
    text += (text.empty() ? "" : ",") + requirement.ToString();
  return text;
}

}  // namespace kubefed::selectors
