#include "sync/admission/selector_hints.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "federation/api/schema/names.h"

namespace kubefed::sync {
namespace {

using selectors::Operator;
using selectors::Requirement;
using selectors::Selector;
using Clusters = std::span<const api::Cluster* const>;
using Label = std::pair<std::string_view, std::string_view>;

// Each requirement is compared with every label of the fleet, so a long selector gets no hint.
constexpr size_t kMostRequirements = 8;

// The number of letters to add, remove or change, in either case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t changed =
          diagonal + (std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[i])) ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({changed, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

bool MatchesAny(const auto& selector, Clusters clusters) {
  return std::ranges::any_of(clusters,
                             [&](const api::Cluster* cluster) { return selector.Matches(cluster->labels); });
}

bool AsksForValue(const Requirement& requirement) {
  return requirement.op == Operator::kEquals || requirement.op == Operator::kIn;
}

Requirement Nearest(const Requirement& unmet, const std::set<Label>& labels) {
  const auto distance = [&](const Label& label) {
    const size_t to_key = EditDistance(unmet.key, label.first);
    if (!AsksForValue(unmet)) return to_key;
    size_t to_value = SIZE_MAX;
    for (const std::string& value : unmet.values | std::views::take(kMostRequirements))
      to_value = std::min(to_value, EditDistance(value, label.second));
    // `name=oslo` is nearer to the label with that value than the length of its key suggests.
    return (label.first.ends_with(unmet.key) && label.first != unmet.key ? 1 : to_key) + to_value;
  };
  const auto& [key, value] = *std::ranges::min_element(labels, {}, distance);
  if (AsksForValue(unmet)) return {std::string(key), Operator::kEquals, {std::string(value)}};
  // A bare word is more often a cluster's name, or a label's value, than a key.
  const auto named = std::ranges::min_element(labels, {}, [&](const Label& label) {
    return std::pair(EditDistance(unmet.key, label.second), label.first != api::kNameLabel);
  });
  if (unmet.op == Operator::kExists && EditDistance(unmet.key, named->second) < EditDistance(unmet.key, key))
    return {std::string(named->first), Operator::kEquals, {std::string(named->second)}};
  return {std::string(key), unmet.op, unmet.values};
}

// A comma means "and", but between two values of one key it was meant as "or".
void Add(Selector& selector, Requirement requirement) {
  const auto same = std::ranges::find_if(selector.requirements, [&](const Requirement& earlier) {
    return earlier.key == requirement.key && AsksForValue(earlier) && AsksForValue(requirement);
  });
  if (same == selector.requirements.end()) return selector.requirements.push_back(std::move(requirement));
  same->op = Operator::kIn;
  same->values.append_range(requirement.values);
}

}  // namespace

std::optional<Selector> NearestMatch(const Selector& selector, Clusters clusters) {
  std::set<Label> labels;
  for (const api::Cluster* cluster : clusters) labels.insert(cluster->labels.begin(), cluster->labels.end());
  if (labels.empty() || selector.requirements.size() > kMostRequirements) return std::nullopt;
  Selector repaired;
  for (const Requirement& requirement : selector.requirements)
    Add(repaired, MatchesAny(requirement, clusters) ? requirement : Nearest(requirement, labels));
  if (repaired == selector || !MatchesAny(repaired, clusters)) return std::nullopt;
  return repaired;
}

}  // namespace kubefed::sync
