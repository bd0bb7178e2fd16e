#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kubefed::selectors {

using Labels = std::map<std::string, std::string, std::less<>>;

// Its message names the cause.
class SyntaxError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

enum class Operator { kEquals, kNotEquals, kIn, kNotIn, kExists, kDoesNotExist, kGreaterThan, kLessThan };

struct Requirement {
  std::string key;
  Operator op = Operator::kExists;
  std::vector<std::string> values;

  // Throws SyntaxError unless the key and values suit the operator and could be a label's.
  void Check() const;
  [[nodiscard]] bool Matches(const Labels& labels) const;
  // In kubectl's syntax.
  [[nodiscard]] std::string ToString() const;
  bool operator==(const Requirement&) const = default;
};

// With no requirements, it matches everything.
struct Selector {
  std::vector<Requirement> requirements;

  // Null if all of them hold.
  [[nodiscard]] const Requirement* FirstUnmet(const Labels& labels) const;
  [[nodiscard]] bool Matches(const Labels& labels) const { return FirstUnmet(labels) == nullptr; }
  [[nodiscard]] std::string ToString() const;
  bool operator==(const Selector&) const = default;
};

// The parsers throw SyntaxError.

// kubectl's syntax: `region in (eu,us),!legacy`.
[[nodiscard]] Selector ParseLabelSelector(std::string_view text);
// `metadata.name=a,type!=b`. Match it against a map from field to value.
[[nodiscard]] Selector ParseFieldSelector(std::string_view text);
// The cluster-selector annotation: a JSON list of requirements, or kubectl's syntax. Never empty.
[[nodiscard]] Selector ParseClusterSelector(std::string_view text);

}  // namespace kubefed::selectors
