#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "federation/api/json.h"
#include "federation/base/timestamp.h"

// The harness reports every failure by throwing, which fails the test with the message.
namespace kubefed::e2e {

using Arguments = std::vector<std::string>;

struct Launch {
  // The program is looked up among those built with us, then the Kubernetes tools, then on PATH.
  Arguments arguments;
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
  // Whether something that it started is still running after it.
  [[nodiscard]] bool LeftChildren();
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

// A path in the source tree: SourcePath("e2e/testdata/chart").
[[nodiscard]] std::string SourcePath(std::string_view relative);
// Folders for base::TempDirectory to work in. They go with the test program, however that dies.
[[nodiscard]] const std::filesystem::path& ScratchOnDisk();
[[nodiscard]] const std::filesystem::path& ScratchInMemory();
// A loopback port that is free, and that the kernel will not give to an outgoing connection.
[[nodiscard]] uint16_t FreePort();
// "prefix-3fa29c"
[[nodiscard]] std::string UniqueName(std::string_view prefix);

}  // namespace kubefed::e2e
