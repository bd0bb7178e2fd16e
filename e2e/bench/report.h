#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::e2e {

// A bound on a figure: on its ratio to the baseline if it has one, or else on its value.
struct Bound {
  std::optional<double> at_least;
  std::optional<double> at_most;
};

struct Figure {
  std::string name;
  std::string unit;  // One that ends in "/s" is a rate: more is better.
  std::string baseline_name;
  Bound target;
  std::vector<double> values;  // One for each repeat.
  std::vector<double> baselines;

  // The median, but under a fixed ceiling the worst repeat.
  [[nodiscard]] double Value() const;
  // Of the medians.
  [[nodiscard]] std::optional<double> Ratio() const;
  // None if it has no target.
  [[nodiscard]] std::optional<bool> Met() const;
};

struct Baseline {
  std::string name;
  double value = 0;
};

class Report {
 public:
  // Adding a name again adds a repeat.
  void Add(const std::string& name, const std::string& unit, double value,
           const std::optional<Baseline>& baseline = std::nullopt, const Bound& target = {});

  [[nodiscard]] std::string Markdown() const;
  [[nodiscard]] api::Json Json() const;
  // A bar for each figure with a baseline: how many times better than it.
  [[nodiscard]] std::string Svg() const;

 private:
  std::vector<Figure> figures_;
};

// The least sample that `share` of them do not exceed.
[[nodiscard]] double Percentile(std::vector<double> samples, double share);
[[nodiscard]] double Median(std::vector<double> samples);

}  // namespace kubefed::e2e
