#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace kubefed::base {

using Duration = std::chrono::microseconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::sys_seconds;

// Above zero: "500ms", "90s", "1h30m", "7d".
[[nodiscard]] std::optional<Duration> ParseDuration(std::string_view text);
[[nodiscard]] std::string FormatDuration(Duration duration);

// RFC 3339 in UTC, as Kubernetes writes it.
[[nodiscard]] std::string FormatTime(WallTime time);
// RFC 3339 with any offset. A fraction of a second is dropped.
[[nodiscard]] std::optional<WallTime> ParseTime(std::string_view text);

}  // namespace kubefed::base
