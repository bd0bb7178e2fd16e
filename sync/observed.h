#pragma once

#include <optional>
#include <string>

#include "sync/marks.h"
#include "sync/report.h"

namespace kubefed::sync {

enum class Trust : uint8_t {
  // Seen for the first time. It is as we left it if we still own the fields that we would send.
  kUnchecked,
  // We wrote or read it, and can explain each change since.
  kIntact,
  kSuspect,
};

// What a lane keeps of one object in its member.
struct Observed {
  std::string uid;
  std::string version;
  std::optional<Mark> mark;  // None: it is not ours.
  int64_t generation = 0;
  // A hash of the fields that we own. Whoever edits or removes one takes it from us.
  size_t fields = 0;
  ReportPtr report;  // For our copy of a kind that has a status.
  bool terminating = false;
  Trust trust = Trust::kUnchecked;
};

[[nodiscard]] api::Key KeyOf(std::string resource, const api::Json& object);
// Needs only the object's metadata, unless its kind has a status.
[[nodiscard]] Observed Observe(const Federation& federation, const api::Key& key, const api::Json& object);
[[nodiscard]] size_t HashFields(const api::Json& fields_v1);

// `next` as a later sighting of `previous`: with the trust that it has earned.
[[nodiscard]] Observed Succeed(const Observed& previous, Observed next);

// Whether resourceVersion `a` is from before `b`, in one cluster and for one kind.
[[nodiscard]] bool IsOlder(std::string_view a, std::string_view b);

}  // namespace kubefed::sync
