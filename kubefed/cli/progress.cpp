#include "kubefed/cli/progress.h"

#include <array>
#include <cstdio>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "federation/base/environment.h"
#include "federation/base/log.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A line that wrapped could not be drawn over.
std::string FitToTerminal(std::string line) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  size_t length = std::min<size_t>(line.size(), size.ws_col > 0 ? size.ws_col : 80);
  while (length > 0 && (static_cast<unsigned char>(line[length]) & 0xC0U) == 0x80U) --length;
  line.resize(length);
  return line;
}

}  // namespace

Progress::Progress() : terminal_(isatty(STDERR_FILENO) != 0 && base::Environment("TERM") != "dumb") {}

void Progress::Begin(std::string_view step) {
  Done();
  const std::scoped_lock lock(mutex_);
  step_ = base::Printable(step);
  began_ = std::chrono::steady_clock::now();
  if (terminal_) spinner_ = std::jthread([this](const std::stop_token& stop) { Spin(stop); });
}

void Progress::Waiting(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  // A log has no use for what passes in a moment.
  if (!terminal_ && SecondsSince(began_) < 1) return;
  const std::string printable = base::Printable(reason);
  if (std::exchange(reason_, printable) == printable || (terminal_ && !step_.empty())) return;
  PrintLine(fmt::format("… {}{}{}", step_, step_.empty() ? "" : ": ", reason_));
}

void Progress::Done(std::string_view outcome) { End("✓", outcome); }
void Progress::Failed() { End("✗", {}); }

void Progress::Note(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  PrintLine(base::Printable(text));
}

void Progress::Warn(std::string_view text) { Note(fmt::format("warning: {}", text)); }

void Progress::Spin(const std::stop_token& stop) {
  constexpr std::array kFrames{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  std::unique_lock lock(mutex_);
  for (size_t frame = 0; !stop.stop_requested(); ++frame) {
    const std::string line = fmt::format("{} {} ({:.0f}s){}{}", kFrames.at(frame % kFrames.size()), step_,
                                         SecondsSince(began_), reason_.empty() ? "" : ": ", reason_);
    std::fputs(fmt::format("{}{}", kClearLine, FitToTerminal(line)).c_str(), stderr);
    tick_.wait_for(lock, stop, std::chrono::milliseconds(100), [] { return false; });
  }
}

void Progress::End(std::string_view mark, std::string_view outcome) {
  spinner_ = {};
  reason_.clear();
  if (step_.empty()) return;
  std::string line = fmt::format("{} {}", mark, std::exchange(step_, {}));
  if (!outcome.empty()) line += ": " + base::Printable(outcome);
  if (const double elapsed = SecondsSince(began_); elapsed >= 1) line += fmt::format(" ({:.1f}s)", elapsed);
  PrintLine(line);
}

void Progress::PrintLine(std::string_view line) const {
  std::fputs(fmt::format("{}{}\n", terminal_ ? kClearLine : "", line).c_str(), stderr);
}

}  // namespace kubefed::cli
