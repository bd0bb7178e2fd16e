#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "federation/base/timestamp.h"

namespace kubefed::cli {

class Session;
struct GlobalOptions;

// A flag ("--wait", "-f,--filename") or a positional argument ("NAME"). What `value` holds at the start is
// its default. A list takes commas and repeats; a duration is written like "90s" or "1h30m".
struct Option {
  std::string name;
  std::variant<bool*, int*, std::string*, std::vector<std::string>*, base::Duration*> value;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;  // If there are any, the only values allowed.
};

// A command keeps its options in a struct that `run` owns:
//
//   Command PauseCommand() {
//     auto options = std::make_shared<PauseOptions>();
//     return {.name = "pause", .summary = "...", .examples = {"kubefed pause oslo"},
//             .options = {{"NAME", &options->name, "The member", true}},
//             .run = [options](Session& session) { Pause(session, *options); }};
//   }
//
// It fails by throwing: the message is printed, and the exit status is `failure_status`.
struct Command {
  std::string name;
  std::string summary;
  std::string details;
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::function<void(Session&)> run;
  int failure_status = 1;
};

// A new command goes in commands.h and commands.cpp.
[[nodiscard]] std::vector<Command> AllCommands();
// The flags that every command takes.
[[nodiscard]] std::vector<Option> GlobalFlags(GlobalOptions& options);

}  // namespace kubefed::cli
