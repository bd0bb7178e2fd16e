#include "kubefed/cli/steps.h"

#include <fmt/core.h>

namespace kubefed::cli {

bool RunSteps(Session& session, const Steps& steps, bool dry_run) {
  bool whole = true;
  for (const Step& step : steps) {
    if (dry_run) {
      session.progress.Note(fmt::format("- {} (dry run)", step.title));
      continue;
    }
    session.progress.Begin(step.title);
    try {
      step.run();
      session.progress.Done();
    } catch (const std::runtime_error& error) {
      session.progress.Failed();
      if (!step.forced) throw;
      session.progress.Warn(error.what());
      whole = false;
    }
  }
  return whole;
}

void Append(Steps& steps, const Steps& more) { steps.insert(steps.end(), more.begin(), more.end()); }

Option DryRunFlag(bool& dry_run) {
  return {"--dry-run", &dry_run, "Check, and list the steps, but change nothing"};
}

void Explaining(std::string_view what, std::string_view advice, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}; {}", what, error.what(), advice));
  }
}

}  // namespace kubefed::cli
