#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

namespace kubefed::base {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Writes one line to stderr.
void Log(LogLevel level, std::string_view message);
void SetLogLevel(LogLevel lowest);
// From now on each line is a JSON object with "time", "level" and "message". Call it before starting a
// thread.
void LogAsJson();

// Escapes control characters, so that someone else's text cannot forge a line or drive a terminal.
[[nodiscard]] std::string Printable(std::string_view text);

// At most a kilobyte of it, cut between characters.
[[nodiscard]] std::string Shortened(std::string text);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  Log(LogLevel::kInfo, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  Log(LogLevel::kWarning, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void LogError(fmt::format_string<Args...> format, Args&&... args) {
  Log(LogLevel::kError, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace kubefed::base
