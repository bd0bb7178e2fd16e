#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "selectors/selector.h"

namespace kubefed::selectors {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// Reads kubectl's label selector syntax from left to right.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) { SkipSpace(); }

  Selector ReadSelector() {
    Selector selector;
    if (rest_.empty()) return selector;
    do {
      selector.requirements.push_back(ReadRequirement());
      selector.requirements.back().Check();
    } while (Take(","));
    if (!rest_.empty()) Expected("\",\" or the end");
    return selector;
  }

 private:
  Requirement ReadRequirement() {
    using enum Operator;
    const bool negated = Take("!");
    std::string key = Word();
    if (key.empty()) Expected("a label key");
    if (negated) return {.key = key, .op = kDoesNotExist};
    if (rest_.empty() || rest_.front() == ',') return {.key = key, .op = kExists};

    static constexpr std::array<std::pair<std::string_view, Operator>, 5> kSymbols{
        {{"==", kEquals}, {"=", kEquals}, {"!=", kNotEquals}, {">", kGreaterThan}, {"<", kLessThan}}};
    for (const auto& [symbol, op] : kSymbols) {
      if (Take(symbol)) return {.key = key, .op = op, .values = {Word()}};
    }
    const std::string_view at_operator = rest_;
    const std::string word = Word();
    if (word != "in" && word != "notin") {
      rest_ = at_operator;
      Expected("one of =, ==, !=, in, notin, >, <");
    }
    return {.key = key, .op = word == "in" ? kIn : kNotIn, .values = ReadSet()};
  }

  std::vector<std::string> ReadSet() {
    if (!Take("(")) Expected("\"(\"");
    std::vector<std::string> values;
    do {
      values.push_back(Word());
    } while (Take(","));
    if (!Take(")")) Expected("\",\" or \")\"");
    return values;
  }

  std::string Word() {
    std::string word(rest_.substr(0, rest_.find_first_of(" \t\r\n,()=!<>")));
    Take(word);
    return word;
  }

  bool Take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    SkipSpace();
    return true;
  }

  void SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpace), rest_.size())); }

  [[noreturn]] void Expected(std::string_view what) const {
    if (rest_.empty()) throw SyntaxError(fmt::format("expected {} at the end", what));
    throw SyntaxError(
        fmt::format("expected {} before \"{}\"", what, rest_.substr(0, rest_.find_first_of(kSpace))));
  }

  std::string_view rest_;
};

// Takes a field's value from the front of `rest`, with the comma that ends it.
std::string TakeFieldValue(std::string_view& rest) {
  std::string value;
  size_t at = 0;
  for (; at < rest.size() && rest[at] != ','; ++at) {
    if (rest[at] == '=') throw SyntaxError("\"=\" in a value needs a backslash before it");
    if (rest[at] == '\\') {
      ++at;
      if (rest.find_first_of("\\,=", at) != at)
        throw SyntaxError("a backslash may only stand before a backslash, a comma or \"=\"");
    }
    value += rest[at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return value;
}

}  // namespace

Selector ParseLabelSelector(std::string_view text) { return Reader(text).ReadSelector(); }

Selector ParseFieldSelector(std::string_view text) {
  Selector selector;
  while (!text.empty()) {
    const size_t end = text.find_first_of("=,");
    std::string_view field = text.substr(0, end);
    if (end == 0 && text.front() == ',') {
      text.remove_prefix(1);
      continue;
    }
    if (end == std::string_view::npos || text[end] == ',') {
      throw SyntaxError(fmt::format("\"{}\" needs one of =, == or != and a value", field));
    }
    text.remove_prefix(end + 1);
    const bool negated = field.ends_with('!');
    if (negated) field.remove_suffix(1);
    if (!negated && text.starts_with('=')) text.remove_prefix(1);
    selector.requirements.push_back({.key = std::string(field),
                                     .op = negated ? Operator::kNotEquals : Operator::kEquals,
                                     .values = {TakeFieldValue(text)}});
  }
  return selector;
}

}  // namespace kubefed::selectors
