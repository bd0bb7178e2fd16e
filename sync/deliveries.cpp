#include "sync/deliveries.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/names.h"
#include "sync/division.h"
#include "sync/hooks.h"
#include "sync/pacer.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

constexpr size_t kMostCopiesListed = 5000;

struct Question {
  api::Key key;
  std::string release;

  // About something that the user has named, and so expects to be somewhere.
  [[nodiscard]] bool IsSpecific() const { return !key.name.empty() || !release.empty(); }
};

Question ReadQuestion(const api::StringMap& query) {
  const auto parameter = [&](std::string_view name) {
    return query.contains(name) ? query.find(name)->second : "";
  };
  Question question{.key = {parameter("resource"), parameter("namespace"), parameter("name")},
                    .release = parameter("release")};
  if (!question.key.name.empty() && question.key.resource.empty())
    throw api::BadRequest("name needs resource");
  if (!question.release.empty() && question.key.ns.empty()) throw api::BadRequest("release needs namespace");
  return question;
}

std::vector<EntryPtr> Candidates(const Catalog& catalog, const Question& question,
                                 const std::function<bool(const api::Key&)>& may_get) {
  const api::Key& key = question.key;
  if (!key.name.empty()) {
    if (!may_get(key))
      throw api::Forbidden(fmt::format(R"({} "{}" is forbidden: you cannot get it)", key.resource, key.name));
    const EntryPtr entry = catalog.Find(key);
    if (!entry)
      throw api::Failure(404, "NotFound", fmt::format(R"({} "{}" not found)", key.resource, key.name));
    return {entry};
  }
  std::vector<EntryPtr> entries;
  if (!key.resource.empty()) {
    entries = catalog.OfResource(key.resource, key.ns);
  } else {
    entries = key.ns.empty() || !question.release.empty() ? catalog.All() : catalog.InNamespace(key.ns);
  }
  std::erase_if(entries, [&](const EntryPtr& entry) {
    const Directives& directives = entry->directives;
    const bool released = directives.release == question.release && directives.release_namespace == key.ns;
    return (!question.release.empty() && !released) || directives.local || !may_get(entry->key);
  });
  return entries;
}

// A stray or a kept copy waits for a person, and holds nothing up unless its name is needed.
bool HoldsUp(CopyState state, const Entry& entry, const Lane& lane) {
  if (state == CopyState::kStray)
    return entry.object && Place(entry.GetBounds(), lane.Cluster()) == Verdict::kSelected;
  return state == CopyState::kPending || state == CopyState::kConflict || state == CopyState::kFailed ||
         state == CopyState::kRemoving;
}

void CountReplicas(const Entry& entry, const Lane& lane, api::MemberSummary& summary) {
  const Divisible* kind = FindDivisible(entry.key.resource);
  if (!kind || !entry.object) return;
  const Order* order = entry.OrderFor(summary.name);
  const ReportPtr report = lane.ReportOf(entry);
  const int64_t running = report ? report->running : 0;
  if (kind->moves && entry.directives.preferences) {
    summary.movable_replicas += order ? order->share.value_or(0) : 0;
    summary.movable_running += running;
  } else {
    summary.fixed_replicas += running;
  }
}

// Adds up the answer, an object at a time.
class Survey {
 public:
  Survey(const Lanes& lanes, const Sources& sources, bool specific)
      : lanes_(lanes), sources_(sources), specific_(specific), counts_(lanes.size()) {
    for (const auto& [name, lane] : lanes) {
      const Health health = lane.GetHealth();
      report_.clusters.push_back({.name = name,
                                  .ready = health.readiness == Readiness::kClusterReady,
                                  .paused = lane.Cluster().paused,
                                  .connecting = health.connecting,
                                  .superseded = lane.IsSuperseded(),
                                  .reason = health.message});
    }
  }

  [[nodiscard]] bool CoversFleet() const {
    return std::ranges::equal(lanes_, report_.clusters, {}, &Lanes::value_type::first,
                              &api::MemberSummary::name);
  }

  void Add(const Entry& entry) {
    if (entry.object && (specific_ || !IsHubOnly(entry.GetBounds()))) ++report_.objects;
    api::Delivery delivery{
        .resource = entry.key.resource, .namespace_ = entry.key.ns, .name = entry.key.name};
    size_t index = 0;
    for (const auto& [name, lane] : lanes_) {
      Problem status = StatusIn(lane, sources_, entry, specific_);
      ++counts_[index][status.state];
      CountReplicas(entry, lane, report_.clusters[index++]);
      held_up_ = held_up_ || HoldsUp(status.state, entry, lane);
      const bool usual = status.state == CopyState::kSynced || status.state == CopyState::kNotSelected ||
                         status.state == CopyState::kPaused;
      if ((specific_ || !usual) && ++listed_ <= kMostCopiesListed)
        delivery.copies.push_back(Describe(entry, lane, std::move(status)));
    }
    if (const std::string& source = entry.directives.source; !source.empty() && !lanes_.contains(source)) {
      held_up_ = true;
      delivery.copies.push_back(
          {.cluster = source, .state = CopyState::kFailed, .reason = sources_.StatusOf(entry.key).reason});
    }
    if (!delivery.copies.empty()) report_.items.push_back(std::move(delivery));
    // Its preferences leave some replicas nowhere, or they are on the move.
    unfinished_ = unfinished_ || !entry.shortfall.empty();
    if (!entry.shortfall.empty() && report_.shortfall.empty())
      report_.shortfall = fmt::format("{}/{}: {}", entry.key.resource, entry.key.name, entry.shortfall);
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
  const Lanes& lanes_;
  const Sources& sources_;
  bool specific_;
  std::vector<std::map<CopyState, int64_t>> counts_;
  api::DeliveryReport report_;
  size_t listed_ = 0;
  bool held_up_ = false;
  bool unfinished_ = false;
};

}  // namespace

Problem StatusIn(const Lane& lane, const Sources& sources, const Entry& entry, bool explain) {
  const api::Cluster& cluster = lane.Cluster();
  const bool is_source = entry.directives.source == cluster.name;
  Problem status = is_source ? sources.StatusOf(entry.key) : Problem();
  const bool waits = !is_source && entry.directives.awaits_source &&
                     Place(entry.GetBounds(), cluster, &status.reason) == Verdict::kUndecided;
  if (!is_source && !waits) return lane.StatusOf(entry, explain);
  if (cluster.paused) status.state = CopyState::kPaused;
  return status;
}

api::CopyStatus Describe(const Entry& entry, const Lane& lane, Problem status) {
  api::CopyStatus copy{
      .cluster = lane.Cluster().name, .state = status.state, .reason = std::move(status.reason)};
  if (status.state == CopyState::kNotSelected || !entry.object) return copy;
  if (const Order* order = entry.OrderFor(copy.cluster)) copy.replicas = order->share;
  if (!entry.directives.rollout.waves.empty())
    copy.wave = entry.directives.rollout.WaveOf(lane.Cluster()) + 1;
  return copy;
}

std::vector<EntryPtr> AskedAbout(const Catalog& catalog, const api::StringMap& query,
                                 const std::function<bool(const api::Key&)>& may_get) {
  return Candidates(catalog, ReadQuestion(query), may_get);
}

base::Task<api::DeliveryReport> ReportDeliveries(const registry::Registry& registry, const Fleet& fleet,
                                                 const Lanes& lanes, const Sources& sources,
                                                 api::StringMap query,
                                                 std::function<bool(const api::Key&)> may_get) {
  const Question question = ReadQuestion(query);
  const std::vector<EntryPtr> entries = Candidates(fleet.catalog, question, may_get);
  std::optional<Survey> survey(std::in_place, lanes, sources, question.IsSpecific());
  Pacer pacer(fleet.scheduler);
  bool paced = true;
  for (size_t next = 0; next < entries.size();) {
    survey->Add(*entries[next++]);
    const bool rested = paced && pacer.IsDue();
    if (rested) co_await pacer.Breathe();
    if (!rested || survey->CoversFleet()) continue;
    // A member joined or left meanwhile. Start again in one go, so that a run of joins cannot starve it.
    survey.emplace(lanes, sources, question.IsSpecific());
    next = 0;
    paced = false;
  }
  api::DeliveryReport report = std::move(*survey).Finish();
  const HookRuns hooks =
      question.release.empty() ? HookRuns() : ReadHookRuns(registry, question.key.ns, question.release);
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
      const bool waits = copy.state != CopyState::kNotSelected && copy.state != CopyState::kPaused &&
                         copy.state != CopyState::kSynced;
      if (waits && cluster != report.clusters.end() && cluster->name == copy.cluster &&
          !cluster->reason.empty() && !copy.reason.empty() && !cluster->connecting)
        copy.reason += ": " + cluster->reason;
    }
  }
  co_return report;
}

}  // namespace kubefed::sync
