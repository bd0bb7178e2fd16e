#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kubefed/cli/command.h"
#include "kubefed/cli/session.h"

namespace kubefed::cli {

// A step looks at what is there and does what is missing, so running a command again finishes it.
struct Step {
  std::string title;
  // It may end its own line, with Progress::Done, to say what it found.
  std::function<void()> run;
  // If it fails, warn and go on.
  bool forced = false;
};
using Steps = std::vector<Step>;

// Runs the steps in order, with a line for each, until one throws. A dry run only lists them, so a command
// runs its checks, which change nothing, in a call of their own. Returns false if a forced step failed.
bool RunSteps(Session& session, const Steps& steps, bool dry_run = false);

void Append(Steps& steps, const Steps& more);

[[nodiscard]] Option DryRunFlag(bool& dry_run);

// Runs `action`, and says around the message of its failure what failed and what to do about it.
void Explaining(std::string_view what, std::string_view advice, const std::function<void()>& action);

}  // namespace kubefed::cli
