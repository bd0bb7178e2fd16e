#pragma once

#include <map>
#include <vector>

#include "sync/desired/desired_state.h"
#include "sync/policy/schedule.h"

// Helm deletes most hook Jobs when they finish, so a record for each release keeps where its install hooks
// ran.
namespace kubefed::sync {

// By the Job's name, the clusters in which it has finished.
using HookRuns = std::map<std::string, std::vector<std::string>, std::less<>>;

[[nodiscard]] HookRuns ReadHookRuns(const registry::Registry& registry, std::string_view ns,
                                    std::string_view release);

// Does nothing unless the Job is a hook of a release that is being installed.
base::Task<> RecordHookRuns(registry::Registry& registry, const DesiredState& desired_state,
                            const api::Json& job, const Schedule& schedule);

// Call it when one of Helm's records has been deleted: ours goes with the last of them.
base::Task<> ForgetHookRuns(registry::Registry& registry, const DesiredState& desired_state, api::Key record);

}  // namespace kubefed::sync
