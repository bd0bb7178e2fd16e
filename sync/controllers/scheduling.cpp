#include "sync/controllers/scheduling.h"

#include <algorithm>

#include "sync/desired/unstaged_edits.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/division.h"

namespace kubefed::sync {
namespace {

// Null unless it is divided, or some cluster still runs a revision that was.
const Divisible* DivisionOf(const DesiredObject& desired, const Schedule& schedule) {
  return desired.policy.preferences || !schedule.shares.empty() ? FindDivisible(desired.key.resource)
                                                                : nullptr;
}

void BeginRevision(Schedule& schedule, Soak& soak, const DesiredObject& desired, const api::Json& object,
                   const SpecLookup& spec_of) {
  const api::Revision previous = std::exchange(schedule.revision, desired.latest.spec->revision);
  schedule.content = desired.content;
  if (!schedule.home.empty()) schedule.earlier_homes[std::to_string(previous)] = schedule.home;
  const SpecRevisionPtr spec =
      previous != 0 && !desired.policy.rollout.waves.empty() ? spec_of(previous) : nullptr;
  const api::Json before = spec ? spec->object->Parse() : api::Json();
  if (!spec || !IsUnstagedEdit(desired.key.resource, before, object)) {
    schedule.wave = 0;
    soak = {};
    return;
  }
  // The rollout goes on from where it is.
  const api::JsonPath count = {"spec", CountField(desired.key.resource)};
  for (auto& [cluster, runs] : schedule.runs) {
    if (runs == previous) {
      runs = schedule.revision;
    } else if (api::IntAt(object, count) != api::IntAt(before, count)) {
      int64_t& raised = schedule.raised_counts[std::to_string(runs)];
      raised = std::max(raised, *api::IntAt(object, count));
    }
  }
}

// Of the revisions that waiting clusters run.
std::map<api::Revision, Demand> EarlierDemands(const Schedule& schedule, const Divisible& kind,
                                               const SpecLookup& spec_of) {
  std::map<api::Revision, Demand> demands;
  for (const auto& [cluster, revision] : schedule.runs) {
    if (kind.resource == kJobs || revision == schedule.revision || demands.contains(revision)) continue;
    const SpecRevisionPtr spec = spec_of(revision);
    if (!spec) continue;
    const api::Json object = spec->object->Parse();
    Demand& demand = demands[revision] =
        ReadDemand(kind, object, ReadPolicy(spec->object->key, object).preferences);
    demand.total = std::max(demand.total, CountOf(schedule.raised_counts, std::to_string(revision)));
  }
  return demands;
}

void NoteJobRuns(Schedule& schedule, std::span<const MemberReport> members) {
  // One that was withdrawn unfinished may start again.
  std::erase_if(schedule.jobs, [&](const auto& run) {
    return run.second.outcome.empty() && std::ranges::none_of(members, [&](const MemberReport& member) {
             return member.cluster->name == run.first;
           });
  });
  for (const MemberReport& member : members) {
    if (!member.report) continue;
    JobRun& run = schedule.jobs[member.cluster->name];
    if (member.report->finished && run.outcome.empty()) run.outcome = member.report->status;
  }
}

StatusReportPtr OutcomeIn(const Schedule& schedule, std::string_view cluster) {
  const auto run = schedule.jobs.find(cluster);
  if (run == schedule.jobs.end() || run->second.outcome.empty()) return nullptr;
  api::Json job;
  api::Ensure(job, {"status"}) = api::ParseJson(run->second.outcome);
  return std::make_shared<const StatusReport>(AssessHealth(kJobs, job));
}

ClusterStatus ClusterStatusOf(const Schedule& schedule, const MemberReport& member) {
  return {.cluster = member.cluster->name,
          .delivered = member.delivered == schedule.revision,
          .reason = member.reason,
          .report = member.report};
}

// Every part of a divided Job counts, also one in a cluster that is paused or no longer selected.
void AddJobParts(const Schedule& schedule, std::span<const MemberReport> members, FleetStatus& fleet) {
  for (const auto& share : schedule.shares) {
    if (share.second == 0) continue;
    const auto member =
        std::ranges::find(members, share.first, [](const MemberReport& each) { return each.cluster->name; });
    fleet.members.push_back(
        member != members.end()
            ? ClusterStatusOf(schedule, *member)
            : ClusterStatus{.cluster = share.first,
                            .reason = "it has a part of the Job, and is no longer selected"});
  }
}

}  // namespace

std::string UpdateSchedule(Schedule& schedule, Soak& soak, const DesiredObject& desired,
                           const api::Json& object, std::span<const MemberReport> members,
                           const SpecLookup& spec_of, base::Instant now) {
  if (schedule.revision != desired.latest.spec->revision)
    BeginRevision(schedule, soak, desired, object, spec_of);
  if (!desired.NeedsScheduling()) {
    schedule = {.content = schedule.content, .revision = schedule.revision};
    return "";
  }
  // The edit that brought the first rollout annotation is staged like any other.
  if (desired.before_scheduling && schedule.runs.empty()) {
    for (const MemberReport& member : members) {
      if (member.has_copy) schedule.runs[member.cluster->name] = desired.before_scheduling->revision;
    }
  }
  if (desired.key.resource == kJobs) NoteJobRuns(schedule, members);

  const Divisible* kind = DivisionOf(desired, schedule);
  const Demand latest = kind ? ReadDemand(*kind, object, desired.policy.preferences) : Demand();
  std::vector<MemberReport> staged(members.begin(), members.end());
  // A Job or an autoscaler has no copy where its share is zero.
  if (latest.preferences && !kind->second_field.empty()) {
    const selectors::Counts home = HomeShares(schedule, *kind, latest, members);
    for (MemberReport& member : staged) member.gets_no_copy = CountOf(home, member.cluster->name) == 0;
  }
  AdvanceWaves(schedule, soak, desired.policy.rollout, staged, now);
  std::erase_if(schedule.raised_counts, [&](const auto& raised) {
    return std::ranges::none_of(schedule.runs,
                                [&](const auto& run) { return std::to_string(run.second) == raised.first; });
  });
  return kind ? UpdateShares(schedule, *kind, latest, members, EarlierDemands(schedule, *kind, spec_of)) : "";
}

Assignments AssignmentsOf(const Schedule& schedule, const DesiredObject& desired, const api::Json& object,
                          const SpecLookup& spec_of) {
  const Divisible* kind = DivisionOf(desired, schedule);
  const bool over = desired.key.resource == kJobs && AssessHealth(kJobs, object).finished;
  Assignments assignments;
  for (const auto& [cluster, share] : schedule.shares) {
    if (kind && !SharePatch(schedule, *kind, cluster)) assignments[cluster] = {.share = 0};
  }
  for (const auto& [cluster, revision] : schedule.runs) {
    const std::optional<std::string> patch = kind ? SharePatch(schedule, *kind, cluster) : "";
    if (!patch) {
      assignments[cluster] = {.share = 0};
      continue;
    }
    Assignment assignment{.spec = spec_of(revision),
                          .seen = schedule.jobs.contains(cluster),
                          .over = over,
                          .outcome = OutcomeIn(schedule, cluster)};
    assignment.patch = *patch;
    if (!patch->empty()) assignment.share = CountOf(schedule.shares, cluster);
    if (assignment.spec) assignments[cluster] = std::move(assignment);
  }
  return assignments;
}

FleetStatus FleetStatusOf(const Schedule& schedule, const DesiredObject& desired,
                          std::span<const MemberReport> members, std::string blocked_reason) {
  const Divisible* kind = DivisionOf(desired, schedule);
  FleetStatus fleet{.divided = desired.policy.preferences.has_value(),
                    .blocked_reason = std::move(blocked_reason)};
  if (kind && desired.key.resource == kJobs) {
    AddJobParts(schedule, members, fleet);
  } else {
    for (const MemberReport& member : members) {
      const std::string& name = member.cluster->name;
      if (member.cluster->paused || (kind && !SharePatch(schedule, *kind, name))) continue;
      fleet.members.push_back(ClusterStatusOf(schedule, member));
      if (fleet.divided && schedule.shares.contains(name))
        fleet.members.back().share = CountOf(schedule.shares, name);
    }
  }
  for (ClusterStatus& member : fleet.members) {
    if (StatusReportPtr outcome = OutcomeIn(schedule, member.cluster))
      member = {.cluster = member.cluster, .delivered = true, .report = std::move(outcome)};
  }
  return fleet;
}

}  // namespace kubefed::sync
