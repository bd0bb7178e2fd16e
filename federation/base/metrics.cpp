#include "federation/base/metrics.h"

#include <algorithm>

#include <fmt/core.h>

namespace kubefed::base {

void Histogram::Observe(std::chrono::duration<double> duration) {
  ++buckets[std::ranges::lower_bound(kBoundsInSeconds, duration.count()) - kBoundsInSeconds.begin()];
  seconds += duration.count();
}

void Exposition::Begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void Exposition::Add(const Labels& labels, const Histogram& histogram) {
  const auto& bounds = Histogram::kBoundsInSeconds;
  double count = 0;
  for (size_t i = 0; i < histogram.buckets.size(); ++i) {
    count += static_cast<double>(histogram.buckets[i]);
    const std::string bound = i < bounds.size() ? fmt::format("{}", bounds[i]) : "+Inf";
    Labels bounded = labels;
    bounded.emplace_back("le", bound);
    Line("_bucket", bounded, count);
  }
  Line("_sum", labels, histogram.seconds);
  Line("_count", labels, count);
}

void Exposition::Line(std::string_view suffix, const Labels& labels, double value) {
  text_.append(family_).append(suffix);
  char separator = '{';
  for (const auto& [name, text] : labels) {
    text_.append(1, std::exchange(separator, ',')).append(name).append("=\"");
    for (const char c : text) {
      if (c == '\\' || c == '"' || c == '\n') text_ += '\\';
      text_ += c == '\n' ? 'n' : c;
    }
    text_ += '"';
  }
  text_ += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
}

}  // namespace kubefed::base
