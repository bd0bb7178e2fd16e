#pragma once

#include <string>
#include <vector>

#include "sync/desired/desired_state.h"

// Reads the records that Helm keeps of its releases.
namespace kubefed::sync {

inline constexpr std::string_view kHookAnnotation = "helm.sh/hook";

// The release that a record belongs to, by the record's name.
[[nodiscard]] std::string ReleaseOfRecord(const api::Key& record);
// "pending-install", "deployed" and so on.
[[nodiscard]] std::string_view StatusOfRecord(const DesiredObject& record);

// Null if the release has none.
[[nodiscard]] DesiredObjectPtr LatestRecord(const DesiredState& desired_state, const std::string& ns,
                                            std::string_view release);

// The record of the release that runs this hook now. A hook carries no mark of its release, but the release's
// record lists it. Null if none does, or if several do: anyone can forge a record in a namespace of their
// own.
[[nodiscard]] DesiredObjectPtr RecordOfHook(const DesiredState& desired_state, const api::Json& hook);
// The same for a delete hook that runs although no record says "uninstalling". Null for any other object.
[[nodiscard]] DesiredObjectPtr RecordOfEarlyDeleteHook(const DesiredState& desired_state,
                                                       const api::Json& hook);

}  // namespace kubefed::sync
