#include "sync/status/deliveries.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "sync/controllers/hooks.h"
#include "sync/policy/division.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

constexpr size_t kMostCopiesListed = 5000;

struct DeliveryQuery {
  api::Key key;
  std::string release;

  // About something that the user has named, and so expects to be somewhere.
  [[nodiscard]] bool IsSpecific() const { return !key.name.empty() || !release.empty(); }
};

DeliveryQuery ReadQuery(const api::StringMap& query) {
  const auto parameter = [&](std::string_view name) {
    return query.contains(name) ? query.find(name)->second : "";
  };
  DeliveryQuery asked{.key = {parameter("resource"), parameter("namespace"), parameter("name")},
                      .release = parameter("release")};
  if (!asked.key.name.empty() && asked.key.resource.empty()) throw api::BadRequest("name needs resource");
  if (!asked.release.empty() && asked.key.ns.empty()) throw api::BadRequest("release needs namespace");
  return asked;
}

std::vector<DesiredObjectPtr> Candidates(const DesiredState& desired_state, const DeliveryQuery& asked,
                                         const std::function<bool(const api::Key&)>& may_get) {
  const api::Key& key = asked.key;
  if (!key.name.empty()) {
    if (!may_get(key))
      throw api::Forbidden(fmt::format(R"({} "{}" is forbidden: you cannot get it)", key.resource, key.name));
    const DesiredObjectPtr desired = desired_state.Find(key);
    if (!desired)
      throw api::Failure(404, "NotFound", fmt::format(R"({} "{}" not found)", key.resource, key.name));
    return {desired};
  }
  std::vector<DesiredObjectPtr> desired_objects;
  if (!key.resource.empty()) {
    desired_objects = desired_state.OfResource(key.resource, key.ns);
  } else {
    desired_objects =
        key.ns.empty() || !asked.release.empty() ? desired_state.All() : desired_state.InNamespace(key.ns);
  }
  std::erase_if(desired_objects, [&](const DesiredObjectPtr& desired) {
    const Policy& policy = desired->policy;
    const bool released = policy.release == asked.release && policy.release_namespace == key.ns;
    return (!asked.release.empty() && !released) || policy.local || !may_get(desired->key);
  });
  return desired_objects;
}

// A stray or a kept copy waits for a person, and holds nothing up unless its name is needed.
bool HoldsUp(CopyState state, const DesiredObject& desired, const MemberSyncer& syncer) {
  if (state == CopyState::kStray)
    return desired.object && Place(desired.GetPolicies(), syncer.Cluster()) == Selection::kSelected;
  return state == CopyState::kPending || state == CopyState::kConflict || state == CopyState::kFailed ||
         state == CopyState::kRemoving;
}

void CountReplicas(const DesiredObject& desired, const MemberSyncer& syncer, api::MemberSummary& summary) {
  const Divisible* kind = FindDivisible(desired.key.resource);
  if (!kind || !desired.object) return;
  const Assignment* assignment = desired.AssignmentFor(summary.name);
  const StatusReportPtr report = syncer.ReportOf(desired);
  const int64_t running = report ? report->running : 0;
  if (kind->moves && desired.policy.preferences) {
    summary.movable_replicas += assignment ? assignment->share.value_or(0) : 0;
    summary.movable_running += running;
  } else {
    summary.fixed_replicas += running;
  }
}

// Adds up the answer, an object at a time.
class DeliveryReportBuilder {
 public:
  DeliveryReportBuilder(const MemberSyncers& syncers, const Sources& sources, bool specific)
      : syncers_(syncers), sources_(sources), specific_(specific), counts_(syncers.size()) {
    for (const auto& [name, syncer] : syncers) {
      const MemberHealth health = syncer.GetHealth();
      report_.clusters.push_back({.name = name,
                                  .ready = health.readiness == Readiness::kClusterReady,
                                  .paused = syncer.Cluster().paused,
                                  .connecting = health.connecting,
                                  .superseded = health.superseded_by != 0,
                                  .reason = health.message});
    }
  }

  [[nodiscard]] bool CoversFleet() const {
    return std::ranges::equal(syncers_, report_.clusters, {}, &MemberSyncers::value_type::first,
                              &api::MemberSummary::name);
  }

  void Add(const DesiredObject& desired) {
    if (desired.object && (specific_ || !IsHubOnly(desired.GetPolicies()))) ++report_.objects;
    api::Delivery delivery{
        .resource = desired.key.resource, .namespace_ = desired.key.ns, .name = desired.key.name};
    size_t index = 0;
    for (const auto& [name, syncer] : syncers_) {
      SyncStatus status = StatusIn(syncer, sources_, desired, specific_);
      ++counts_[index][status.state];
      CountReplicas(desired, syncer, report_.clusters[index++]);
      held_up_ = held_up_ || HoldsUp(status.state, desired, syncer);
      const bool usual = SeverityOf(status.state) == api::Severity::kNone;
      if ((specific_ || !usual) && ++listed_ <= kMostCopiesListed)
        delivery.copies.push_back(Describe(desired, syncer, std::move(status)));
    }
    if (const std::string& source = desired.policy.source; !source.empty() && !syncers_.contains(source)) {
      held_up_ = true;
      delivery.copies.push_back(
          {.cluster = source, .state = CopyState::kFailed, .reason = sources_.StatusOf(desired.key).reason});
    }
    if (!delivery.copies.empty()) report_.items.push_back(std::move(delivery));
    // Its preferences leave some replicas nowhere, or they are on the move.
    unfinished_ = unfinished_ || !desired.shortfall.empty();
    if (!desired.shortfall.empty() && report_.shortfall.empty())
      report_.shortfall = fmt::format("{}/{}: {}", desired.key.resource, desired.key.name, desired.shortfall);
  }

  api::DeliveryReport Finish() && {
    bool anywhere = false;
    for (size_t i = 0; i < counts_.size(); ++i) {
      const bool ailing =
          counts_[i].contains(CopyState::kProgressing) || counts_[i].contains(CopyState::kUnhealthy);
      anywhere = anywhere || ailing || counts_[i].contains(CopyState::kSynced);
      unfinished_ = unfinished_ || ailing;
      counts_[i].erase(CopyState::kNotSelected);
      for (const auto& [state, number] : counts_[i])
        report_.clusters[i].copies.emplace(api::EnumName(state), number);
    }
    // With no cluster selected, "every cluster has it" would be true and useless.
    report_.delivered = !held_up_ && (anywhere || !specific_);
    report_.done = report_.delivered && !unfinished_;
    report_.omitted = static_cast<int64_t>(listed_ - std::min(listed_, kMostCopiesListed));
    return std::move(report_);
  }

 private:
  const MemberSyncers& syncers_;
  const Sources& sources_;
  bool specific_;
  std::vector<std::map<CopyState, int64_t>> counts_;
  api::DeliveryReport report_;
  size_t listed_ = 0;
  bool held_up_ = false;
  bool unfinished_ = false;
};

}  // namespace

SyncStatus StatusIn(const MemberSyncer& syncer, const Sources& sources, const DesiredObject& desired,
                    bool explain) {
  const api::Cluster& cluster = syncer.Cluster();
  const bool is_source = desired.policy.source == cluster.name;
  SyncStatus status = is_source ? sources.StatusOf(desired.key) : SyncStatus();
  const bool waits = !is_source && desired.policy.awaits_source &&
                     Place(desired.GetPolicies(), cluster, &status.reason) == Selection::kUndecided;
  if (!is_source && !waits) return syncer.StatusOf(desired, explain);
  if (cluster.paused) status.state = CopyState::kPaused;
  return status;
}

api::CopyStatus Describe(const DesiredObject& desired, const MemberSyncer& syncer, SyncStatus status) {
  api::CopyStatus copy{
      .cluster = syncer.Cluster().name, .state = status.state, .reason = std::move(status.reason)};
  if (status.state == CopyState::kNotSelected || !desired.object) return copy;
  if (const Assignment* assignment = desired.AssignmentFor(copy.cluster)) copy.replicas = assignment->share;
  if (!desired.policy.rollout.waves.empty()) copy.wave = desired.policy.rollout.WaveOf(syncer.Cluster()) + 1;
  return copy;
}

std::vector<DesiredObjectPtr> AskedAbout(const DesiredState& desired_state, const api::StringMap& query,
                                         const std::function<bool(const api::Key&)>& may_get) {
  return Candidates(desired_state, ReadQuery(query), may_get);
}

base::Task<api::DeliveryReport> ReportDeliveries(const registry::Registry& registry, const Fleet& fleet,
                                                 const MemberSyncers& syncers, const Sources& sources,
                                                 api::StringMap query,
                                                 std::function<bool(const api::Key&)> may_get) {
  const DeliveryQuery asked = ReadQuery(query);
  const std::vector<DesiredObjectPtr> desired_objects = Candidates(fleet.desired_state, asked, may_get);
  std::optional<DeliveryReportBuilder> builder(std::in_place, syncers, sources, asked.IsSpecific());
  Pacer pacer(fleet.clock);
  bool paced = true;
  for (size_t next = 0; next < desired_objects.size();) {
    builder->Add(*desired_objects[next++]);
    const bool rested = paced && pacer.IsDue();
    if (rested) co_await pacer.Yield();
    if (!rested || builder->CoversFleet()) continue;
    // A member joined or left meanwhile. Start again in one go, so that a run of joins cannot starve it.
    builder.emplace(syncers, sources, asked.IsSpecific());
    next = 0;
    paced = false;
  }
  api::DeliveryReport report = std::move(*builder).Finish();
  const HookRuns hooks =
      asked.release.empty() ? HookRuns() : ReadHookRuns(registry, asked.key.ns, asked.release);
  for (api::MemberSummary& cluster : report.clusters) {
    if (!may_get({.resource = std::string(api::kClusters), .name = cluster.name})) cluster.reason.clear();
    for (const auto& [job, ran_in] : hooks) {
      if (!cluster.copies.empty() && std::ranges::count(ran_in, cluster.name) == 0)
        report.missed_hooks[cluster.name].push_back(job);
    }
  }
  // A copy's own reason leaves out why its member is not ready.
  for (api::Delivery& delivery : report.items) {
    for (api::CopyStatus& copy : delivery.copies) {
      const auto cluster =
          std::ranges::lower_bound(report.clusters, copy.cluster, {}, &api::MemberSummary::name);
      const bool waits = SeverityOf(copy.state) != api::Severity::kNone;
      if (waits && cluster != report.clusters.end() && cluster->name == copy.cluster &&
          !cluster->reason.empty() && !copy.reason.empty() && !cluster->connecting)
        copy.reason += ": " + cluster->reason;
    }
  }
  co_return report;
}

}  // namespace kubefed::sync
