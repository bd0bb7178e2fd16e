#pragma once

#include "sync/desired/desired_state.h"
#include "sync/kinds/status_aggregation.h"
#include "sync/policy/waves.h"

// Decides what each cluster is to run and what the hub reports, from an object, its schedule and the members'
// reports.
namespace kubefed::sync {

// Null for a revision that is lost.
using SpecLookup = std::function<SpecRevisionPtr(api::Revision)>;

// Updates the schedule for the latest spec and the members' reports. `object` is `desired.object`, parsed.
// Returns why the object is not done even if every cluster is healthy, or nothing.
std::string UpdateSchedule(Schedule& schedule, Soak& soak, const DesiredObject& desired,
                           const api::Json& object, std::span<const MemberReport> members,
                           const SpecLookup& spec_of, base::Instant now);

// The clusters that run a lost revision get no assignment.
[[nodiscard]] Assignments AssignmentsOf(const Schedule& schedule, const DesiredObject& desired,
                                        const api::Json& object, const SpecLookup& spec_of);

[[nodiscard]] FleetStatus FleetStatusOf(const Schedule& schedule, const DesiredObject& desired,
                                        std::span<const MemberReport> members, std::string blocked_reason);

}  // namespace kubefed::sync
