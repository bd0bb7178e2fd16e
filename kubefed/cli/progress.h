#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace kubefed::cli {

// Lines on stderr, one per step. On a terminal the open step has a spinner and its elapsed time. All text
// passes through base::Printable.
class Progress {
 public:
  Progress();

  void Begin(std::string_view step);
  // What the open step is waiting for. Repeating it prints nothing.
  void Waiting(std::string_view reason);
  // Both do nothing if no step is open.
  void Done(std::string_view outcome = {});
  void Failed();

  void Note(std::string_view text);
  void Warn(std::string_view text);

 private:
  void Spin(const std::stop_token& stop);
  void End(std::string_view mark, std::string_view outcome);
  void PrintLine(std::string_view line) const;

  bool terminal_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::string step_;
  std::string reason_;
  std::chrono::steady_clock::time_point began_;
  std::jthread spinner_;
};

}  // namespace kubefed::cli
