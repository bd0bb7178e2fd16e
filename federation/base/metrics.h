#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "federation/base/timestamp.h"

namespace kubefed::base {

// Of durations.
struct Histogram {
  static constexpr std::array kBoundsInSeconds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,  0.25,
                                                  0.5,   1.0,    2.5,   5.0,  10.0,  30.0, 60.0, 300.0};

  void Observe(std::chrono::duration<double> duration);

  // Not cumulative. The last is for what is beyond every bound.
  std::array<uint64_t, kBoundsInSeconds.size() + 1> buckets{};
  double seconds = 0;
};

// Writes Prometheus's text format. Samples belong to the family that was begun last.
class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;
  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  // `type` is "counter", "gauge" or "histogram".
  void Begin(std::string_view name, std::string_view type, std::string_view help);
  void Add(const Labels& labels, double value) { Line("", labels, value); }
  void Add(const Labels& labels, const Histogram& histogram);

  [[nodiscard]] const std::string& Text() const { return text_; }

 private:
  void Line(std::string_view suffix, const Labels& labels, double value);

  std::string family_;
  std::string text_;
};

}  // namespace kubefed::base
