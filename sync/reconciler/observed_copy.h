#pragma once

#include <optional>
#include <string>

#include "sync/connection/reflector.h"
#include "sync/desired/marks.h"
#include "sync/kinds/health.h"

namespace kubefed::sync {

enum class Trust : uint8_t {
  // Seen for the first time. It is as we left it if we still own the fields that we would send.
  kUnchecked,
  // We wrote or read it, and can explain each change since.
  kIntact,
  kSuspect,
};

// What a syncer keeps of one object in its member.
struct ObservedCopy {
  std::string uid;
  std::string version;
  std::optional<Mark> mark;  // None: it is not ours.
  int64_t generation = 0;
  // A hash of the fields that we own. Whoever edits or removes one takes it from us.
  size_t fields = 0;
  StatusReportPtr report;  // For our copy of a kind that has a status.
  bool terminating = false;
  Trust trust = Trust::kUnchecked;
};

// Needs only the object's metadata, unless its kind has a status.
[[nodiscard]] ObservedCopy Observe(const Federation& federation, const api::Key& key,
                                   const api::Json& object);
// `next`, with its `trust` worked out from what has changed since `previous`.
[[nodiscard]] ObservedCopy WithEarnedTrust(const ObservedCopy& previous, ObservedCopy next);

}  // namespace kubefed::sync
