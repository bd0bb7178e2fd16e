#include "sync/plan/planned_state.h"

#include "federation/api/schema/names.h"
#include "sync/desired/impact.h"
#include "sync/plan/dry_run.h"
#include "sync/policy/division.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {

PlannedState::PlannedState(registry::Registry& registry, const Fleet& fleet, const MemberSyncers& syncers,
                           const Scheduler& scheduler)
    : renderer(fleet.federation, registry),
      registry_(registry),
      fleet_(fleet),
      syncers_(syncers),
      scheduler_(scheduler) {
  for (const auto& [name, syncer] : syncers) clusters_.emplace(name, syncer.Cluster());
}

DesiredObjectPtr PlannedState::Mirror(const api::Key& key) {
  const auto [slot, added] = mirrored_.try_emplace(key, desired_state.Get(key));
  const DesiredObjectPtr& desired = slot->second;
  const DesiredObjectPtr real = added ? fleet_.desired_state.Find(key) : nullptr;
  if (!real) return desired;
  desired_state.Import(*real);
  MirrorRelatives(*desired);
  return desired;
}

void PlannedState::MirrorRelatives(const DesiredObject& desired) {
  for (const DesiredObjectPtr& relative : {desired.ns, desired.release, desired.needs}) {
    if (relative) Mirror(relative->key);
  }
}

void PlannedState::Write(const api::ObjectPtr& object) {
  const api::Key& key = object->key;
  if (key.resource == api::kClusters) {
    clusters_[key.name] = api::ReadCluster(object->Parse());
    changed_clusters_.insert(key.name);
    return;
  }
  const DesiredObjectPtr desired = Mirror(key);
  if (desired->object != object) desired_state.Set(key, object);
  MirrorRelatives(*desired);
  subjects_[key] = {.desired = desired, .written = true, .everywhere = true};
}

void PlannedState::Unjoin(const std::string& cluster, bool delete_copies) {
  clusters_[cluster].annotations[std::string(api::kLeaving)] = "true";
  changed_clusters_.insert(cluster);
  if (!delete_copies) abandoned_ = cluster;
}

base::Task<> PlannedState::Resolve() {
  Pacer pacer(fleet_.clock);
  std::vector<DesiredObjectPtr> bound;
  for (const auto& [key, subject] : subjects_) {
    const DesiredObjectPtr real = fleet_.desired_state.Find(key);
    if (real)
      bound.append_range(AffectedByEdit(fleet_.desired_state, real, real->object ? &real->policy : nullptr,
                                        &subject.desired->policy));
  }
  const size_t everywhere = bound.size();
  if (!changed_clusters_.empty()) bound.append_range(fleet_.desired_state.All());
  for (size_t i = 0; i < bound.size(); ++i) {
    co_await pacer.Yield();
    if (!bound[i]->object || bound[i]->policy.local) continue;
    const DesiredObjectPtr desired = Mirror(bound[i]->key);
    if (desired->object)
      subjects_.try_emplace(
          desired->key,
          Subject{.desired = desired, .everywhere = i < everywhere || desired->policy.preferences});
  }
  for (const auto& item : subjects_) {
    co_await pacer.Yield();
    if (item.second.desired->NeedsScheduling()) Assign(*item.second.desired);
  }
}

void PlannedState::Assign(const DesiredObject& desired) {
  const DesiredObjectPtr real = fleet_.desired_state.Find(desired.key);
  std::vector<MemberReport> members;
  for (const auto& [name, cluster] : clusters_) {
    if (Place(desired.GetPolicies(), cluster) != Selection::kSelected) continue;
    const MemberSyncer* syncer = FindSyncer(syncers_, name);
    MemberReport& member =
        members.emplace_back(syncer && real && real->object ? syncer->ReportFor(*real) : MemberReport());
    member.cluster = &cluster;
    member.failed_over = scheduler_.HasFailedOver(name);
  }
  const api::Json object = desired.object->Parse();
  Schedule schedule = ScheduleStore(registry_).Read(desired.object->uid);
  Soak soak;
  // Only the end of the rollout matters here.
  const SpecLookup no_earlier = [](api::Revision) { return nullptr; };
  DesiredObject unsoaked = desired;
  unsoaked.policy.rollout.soak = {};
  UpdateSchedule(schedule, soak, unsoaked, object, members, no_earlier, fleet_.clock.Now());

  // And again, once every cluster runs what it was given.
  const Divisible* kind = FindDivisible(desired.key.resource);
  for (MemberReport& member : members) {
    const int64_t share = CountOf(schedule.shares, member.cluster->name);
    member.delivered = schedule.revision;
    member.report = nullptr;
    // A pause only delays a wave.
    member.reachable = member.listing = false;
    if (kind && kind->moves && !member.failed_over)
      member.report = std::make_shared<const StatusReport>(
          StatusReport{.desired = share, .running = share, .available = share});
  }
  desired_state.SetShortfall(
      desired, UpdateSchedule(schedule, soak, unsoaked, object, members, no_earlier, fleet_.clock.Now()));
  desired_state.SetAssignments(
      desired, AssignmentsOf(schedule, desired, object, [&](api::Revision) { return desired.latest.spec; }),
      "");
}

bool PlannedState::Affects(const DesiredObject& desired, const api::Cluster& cluster) const {
  const DesiredObjectPtr real = fleet_.desired_state.Find(desired.key);
  const MemberSyncer* syncer = FindSyncer(syncers_, cluster.name);
  if (!real || !real->object || !syncer) return true;
  if (ImpactOf(real->GetPolicies(), syncer->Cluster(), desired.GetPolicies(), cluster) != Impact::kNone)
    return true;
  const Assignment* before = real->AssignmentFor(cluster.name);
  const Assignment* after = desired.AssignmentFor(cluster.name);
  return before && after && before->patch != after->patch;
}

}  // namespace kubefed::sync
