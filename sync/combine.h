#pragma once

#include <vector>

#include "sync/report.h"

namespace kubefed::sync {

// One selected cluster that is not paused.
struct Voice {
  std::string cluster;
  // It has the current revision, and we hear from it.
  bool delivered = false;
  std::string trouble;  // Unless it is delivered.
  ReportPtr report;     // Null if it is silent, or has no copy.
  // Its share, if the workload is divided.
  std::optional<int64_t> share;
};

struct Chorus {
  std::vector<Voice> voices;
  bool divided = false;
  // Why it is not done, even if every voice is healthy.
  std::string holdup;
};

// The status for the hub's object, or null to leave it as it is. The same news gives the same status. Tools
// that wait on it see success exactly when there is a voice, and each is delivered and healthy.
[[nodiscard]] api::Json CombineStatus(std::string_view resource, const api::Json& object,
                                      const Chorus& chorus, const std::string& now);

}  // namespace kubefed::sync
