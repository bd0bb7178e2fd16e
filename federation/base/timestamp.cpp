#include "federation/base/timestamp.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include <fmt/core.h>

namespace kubefed::base {

namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view suffix;
  Duration length;
};
constexpr std::array<Unit, 5> kUnits{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};
constexpr Duration kLongest = std::chrono::years(100);

std::string_view Take(std::string_view& text, size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<Duration> ParseDuration(std::string_view text) {
  std::chrono::duration<double> total{};
  while (!text.empty()) {
    const std::string_view digits = Take(text, text.find_first_not_of("0123456789."));
    double count = 0;
    const auto read = std::from_chars(digits.begin(), digits.end(), count);
    const auto* unit = std::ranges::find(kUnits, Take(text, text.find_first_of("0123456789")), &Unit::suffix);
    if (read.ec != std::errc() || read.ptr != digits.end() || unit == kUnits.end()) return std::nullopt;
    total += count * unit->length;
  }
  if (total < 1ms || total > kLongest) return std::nullopt;
  return std::chrono::round<Duration>(total);
}

std::string FormatDuration(Duration duration) {
  std::string text;
  for (const Unit& unit : kUnits) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.suffix);
    duration %= unit.length;
  }
  return text;
}

std::string FormatTime(WallTime time) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%4Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<WallTime> ParseTime(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.')
    rest +=
        std::min(std::string_view(rest).find_first_not_of("0123456789", 1), std::string_view(rest).size());
  rest = strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const auto offset = parts.tm_gmtoff;
  return WallTime(std::chrono::seconds(timegm(&parts) - offset));
}

}  // namespace kubefed::base
