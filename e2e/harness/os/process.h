#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "e2e/harness/os/places.h"
#include "federation/api/json/json.h"
#include "federation/base/timestamp.h"

// The harness reports every failure by throwing, which fails the test with the message.
namespace kubefed::e2e {

using Arguments = std::vector<std::string>;

struct Launch {
  Arguments arguments;         // The program is looked up in SearchPath.
  api::StringMap environment;  // Added to ours.
  std::string input;
};

struct Output {
  int status = 0;  // 128 plus the signal, if one ended it.
  std::string out;
  std::string err;

  [[nodiscard]] bool Ok() const { return status == 0; }
};

// A running program. It and everything that it starts, daemons too, end with this object or with the test
// program, however that dies.
class Process {
 public:
  explicit Process(const Launch& launch);
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  [[nodiscard]] pid_t Pid() const;
  [[nodiscard]] bool Running();
  // Whether it has ended, and so has all that it started.
  [[nodiscard]] bool Gone();
  void Signal(int signal);
  // What it has printed so far.
  [[nodiscard]] std::string Out() const;
  [[nodiscard]] std::string Err() const;

  // Throws at the timeout.
  Output Wait(base::Duration timeout = std::chrono::minutes(2));
  // Also throws unless it succeeds. Returns its stdout.
  std::string Succeed(base::Duration timeout = std::chrono::minutes(2));

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubefed::e2e
