#include "federation/base/timestamp.h"

#include <array>
#include <ctime>

namespace kubefed::base {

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
