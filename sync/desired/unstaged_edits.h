#pragma once

#include "sync/desired/desired_state.h"
#include "sync/policy/schedule.h"

// Two edits of a staged object do not wait for its waves: a higher count, which may be needed at once, and
// new data from a `source`, such as a renewed certificate. They also reach the clusters that wait on an older
// revision.
namespace kubefed::sync {

// The field of the spec that holds a resource's count.
[[nodiscard]] std::string_view CountField(std::string_view resource);

// Whether `after` differs from `before` in nothing else.
[[nodiscard]] bool IsUnstagedEdit(std::string_view resource, api::Json before, api::Json after);

// An earlier spec revision of the object, with those edits. It is the same one if it has them already.
[[nodiscard]] SpecRevisionPtr WithUnstagedEdits(const SpecRevisionPtr& earlier, const DesiredObject& desired,
                                                const Schedule& schedule);

}  // namespace kubefed::sync
