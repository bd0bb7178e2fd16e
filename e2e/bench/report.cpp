#include "e2e/bench/report.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace kubefed::e2e {
namespace {

std::string Rounded(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string TargetOf(const Figure& figure) {
  if (!figure.Met()) return "";
  return fmt::format("{} {}{}: {}", figure.target.at_least ? "at least" : "at most",
                     Rounded(figure.target.at_least ? *figure.target.at_least : *figure.target.at_most),
                     figure.Ratio() ? "x" : "", *figure.Met() ? "met" : "**missed**");
}

api::JsonArray Samples(const std::vector<double>& samples) {
  api::JsonArray list(samples.begin(), samples.end());
  return list;
}

// The chart's axis is logarithmic, from an eighth to 128 times as good.
constexpr int kLowestPower = -3;
constexpr int kHighestPower = 7;
constexpr int kLabelWidth = 430;
constexpr int kPowerWidth = 44;
constexpr int kLineHeight = 20;
constexpr int kTop = 56;

double Across(double factor) {
  return kLabelWidth +
         (std::clamp<double>(std::log2(factor), kLowestPower, kHighestPower) - kLowestPower) * kPowerWidth;
}

std::string Bar(const Figure& figure, int top) {
  const auto gain = [&](double ratio) { return figure.unit.ends_with("/s") ? ratio : 1 / ratio; };
  const double factor = gain(*figure.Ratio());
  const auto bound = figure.target.at_least ? figure.target.at_least : figure.target.at_most;
  const double right = Across(std::max({factor, 1.0, bound ? gain(*bound) : 1}));
  std::string bar = fmt::format(
      R"(<text x="{}" y="{}" text-anchor="end">{}</text><rect x="{:.1f}" y="{}" width="{:.1f}" height="14" fill="{}"/>)"
      R"(<text x="{:.1f}" y="{}">{}x</text>)",
      kLabelWidth - 10, top + 11, figure.name, std::min(Across(factor), Across(1)), top,
      std::abs(Across(factor) - Across(1)), figure.Met().value_or(true) ? "#3b7dd8" : "#d9822b", right + 6,
      top + 11, Rounded(factor));
  if (bound)
    bar += fmt::format(R"(<path d="M{:.1f} {}v18" stroke="#111" stroke-width="2"/>)", Across(gain(*bound)),
                       top - 2);
  return bar + "\n";
}

}  // namespace

double Percentile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  return samples.at(static_cast<size_t>(std::ceil(share * static_cast<double>(samples.size()))) - 1);
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples.at((samples.size() - 1) / 2) + samples.at(samples.size() / 2)) / 2;
}

double Figure::Value() const {
  return baselines.empty() && target.at_most ? std::ranges::max(values) : Median(values);
}

std::optional<double> Figure::Ratio() const {
  if (baselines.empty()) return std::nullopt;
  return Median(values) / Median(baselines);
}

std::optional<bool> Figure::Met() const {
  if (!target.at_least && !target.at_most) return std::nullopt;
  const double figure = Ratio().value_or(Value());
  return figure >= target.at_least.value_or(figure) && figure <= target.at_most.value_or(figure);
}

void Report::Add(const std::string& name, const std::string& unit, double value,
                 const std::optional<Baseline>& baseline, const Bound& target) {
  auto figure = std::ranges::find(figures_, name, &Figure::name);
  if (figure == figures_.end())
    figure = figures_.insert(figure, {name, unit, baseline ? baseline->name : "", target});
  figure->values.push_back(value);
  if (baseline) figure->baselines.push_back(baseline->value);
}

std::string Report::Markdown() const {
  std::string table = "| Work | Hub | Baseline | Ratio | Target |\n|---|---|---|---|---|\n";
  for (const Figure& figure : figures_) {
    const auto ratio = figure.Ratio();
    table += fmt::format(
        "| {} | {} {} | {} | {} | {} |\n", figure.name, Rounded(figure.Value()), figure.unit,
        ratio ? fmt::format("{}: {}", figure.baseline_name, Rounded(Median(figure.baselines))) : "",
        ratio ? Rounded(*ratio) + "x" : "", TargetOf(figure));
  }
  return table;
}

api::Json Report::Json() const {
  api::JsonArray list;
  for (const Figure& figure : figures_) {
    api::JsonObject entry{{"name", figure.name},
                          {"unit", figure.unit},
                          {"value", figure.Value()},
                          {"values", Samples(figure.values)}};
    if (const auto ratio = figure.Ratio()) {
      entry["baseline"] = api::JsonObject{{"name", figure.baseline_name},
                                          {"median", Median(figure.baselines)},
                                          {"values", Samples(figure.baselines)}};
      entry["ratio"] = *ratio;
    }
    if (const auto met = figure.Met()) entry["met"] = *met;
    list.emplace_back(std::move(entry));
  }
  return list;
}

std::string Report::Svg() const {
  std::string bars;
  int bottom = kTop;
  for (const Figure& figure : figures_) {
    if (figure.Ratio()) bars += Bar(figure, std::exchange(bottom, bottom + kLineHeight));
  }
  std::string axis;
  for (int power = kLowestPower; power <= kHighestPower; ++power) {
    axis += fmt::format(
        R"(<path d="M{0} {1}V{2}" stroke="{3}"/><text x="{0}" y="{4}" text-anchor="middle">{5}{6}</text>)"
        "\n",
        Across(std::exp2(power)), kTop - 6, bottom, power == 0 ? "#555" : "#e2e2e2", kTop - 10,
        power < 0 ? "1/" : "", 1 << std::abs(power));
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="22" font-size="14">The hub against each baseline: further right is better. A black mark is the target; orange misses it.</text>
{}{}</svg>
)",
      Across(std::exp2(kHighestPower)) + 60, bottom + 12, axis, bars);
}

}  // namespace kubefed::e2e
