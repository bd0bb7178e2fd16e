#include "sync/plan/plan_builder.h"

#include <fmt/format.h>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"
#include "sync/desired/render.h"
#include "sync/kinds/kind_rules.h"
#include "sync/plan/dry_run.h"
#include "sync/plan/field_diff.h"
#include "sync/plan/planned_state.h"
#include "sync/reconciler/member_cache.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {
namespace {

using api::PlanAction;
using api::PlanStep;

constexpr size_t kMostSteps = 10'000;

std::optional<PlanAction> ActionOf(Action action, const api::Key& key) {
  switch (action) {
    case Action::kNone:
    case Action::kUse:
      return std::nullopt;
    case Action::kCreate:
      return PlanAction::kCreate;
    case Action::kUpdate:
    case Action::kCheck:
      return PlanAction::kUpdate;
    case Action::kAdopt:
      return PlanAction::kAdopt;
    case Action::kWithdraw:
      return RulesFor(key.resource).holds_data ? PlanAction::kKeep : PlanAction::kDelete;
    case Action::kDelete:
      return PlanAction::kDelete;
    case Action::kRelease:
      return PlanAction::kRelease;
    case Action::kWait:
      return PlanAction::kWait;
    case Action::kReportConflict:
    case Action::kReportStray:
      break;
  }
  return PlanAction::kConflict;
}

// Whether the member could not judge the copy because something that we would send first is missing.
bool CameTooEarly(const api::Status& failure, const DesiredObject& desired, const api::Cluster& cluster) {
  const DesiredObjectPtr& missing = failure.kind == api::kNamespaces ? desired.ns : desired.needs;
  return failure.code == 404 && missing && missing->object &&
         Place(missing->GetPolicies(), cluster) == Selection::kSelected;
}

// Replaces what the syncer's knowledge suggested with the member's answer. False if there is nothing to do.
bool TakeDryRun(PlanStep& step, DryRunResult dry_run, const DesiredObject& desired,
                const api::Cluster& cluster) {
  const std::optional<PlanAction> action = ActionOf(dry_run.action, desired.key);
  step.action = action.value_or(step.action);
  if (const std::optional<api::Status>& failure = dry_run.failure) {
    if (CameTooEarly(*failure, desired, cluster)) {
      step.unchecked = failure->kind == api::kNamespaces ? "its Namespace is not there yet"
                                                         : "its definition is not there yet";
    } else {
      (client::IsOutage(*failure) ? step.unchecked : step.refusal) = failure->message;
    }
    return true;
  }
  if (dry_run.lacks_fields) {
    step.refusal = dry_run.problem->reason;
    return true;
  }
  if (!action || (dry_run.action == Action::kCheck && !dry_run.writes)) return false;
  if (const std::optional<SyncStatus>& problem = dry_run.problem) {
    step.note = problem->reason;
    if (problem->state == api::CopyState::kKept) step.action = PlanAction::kKeep;
    if (problem->state == api::CopyState::kConflict) step.action = PlanAction::kConflict;
  }
  if (dry_run.must_stay && step.action == PlanAction::kDelete) {
    step.action = PlanAction::kRelease;
    step.note = "it holds objects of the member's own";
  }
  if (dry_run.autoscaled) step.note = "the member's autoscaler keeps its replicas";
  if (step.action == PlanAction::kUpdate)
    step.fields = DiffFields(desired.key, std::move(dry_run.live), std::move(dry_run.result));
  return true;
}

class PlanBuilder {
 public:
  PlanBuilder(registry::Registry& registry, const Fleet& fleet, const MemberSyncers& syncers,
              const Scheduler& scheduler, const registry::ComputedRequest& caller)
      : registry_(registry),
        fleet_(fleet),
        syncers_(syncers),
        caller_(caller),
        deadline_(DeadlineOf(caller, fleet.clock.Now())),
        planned_(registry, fleet, syncers, scheduler) {}

  base::Task<api::Plan> Run() {
    co_await WriteInHub();
    co_await planned_.Resolve();
    for (const auto& item : planned_.Subjects()) co_await PredictSteps(item.second);
    std::vector<std::vector<PredictedStep>*> members;
    members.reserve(expected_.size());
    for (auto& [name, expected] : expected_) members.push_back(&expected);
    const auto ask = [&](size_t i) { return AskMember(*members[i]); };
    co_await ForEach(members.size(), kMembersAtOnce, ask);

    // In the order of the manifests, and then by name.
    const auto rank = [&](const api::Key& key) {
      return written_.contains(key) ? written_.at(key) : SIZE_MAX;
    };
    std::multimap<size_t, std::map<std::string, PlanStep>*> ordered;
    for (auto& [key, steps] : steps_) ordered.emplace(rank(key), &steps);
    for (const auto& [position, steps] : ordered) {
      for (auto& [cluster, step] : *steps) plan_.steps.push_back(std::move(step));
    }
    co_return std::move(plan_);
  }

 private:
  struct PredictedStep {
    DesiredObjectPtr desired;
    const api::Cluster* cluster;
    PlanAction action;
  };

  base::Task<> WriteInHub() {
    const auto request = api::FromJson<api::PlanRequest>(caller_.body);
    DryWriter writer(registry_, caller_, request);
    if (request.cluster) {
      Record(co_await writer.Change(*request.cluster));
      if (request.cluster->verb == api::ClusterVerb::kUnjoin)
        planned_.Unjoin(request.cluster->name, request.cluster->delete_copies);
    }
    for (const api::Json& object : request.objects) {
      co_await pacer_.Yield();
      Record(co_await writer.Apply(object));
    }
    planned_.renderer.Assume(writer.Kinds());
    WarnOfReleases();
  }

  // An apply removes nothing that Helm wrote, so it cannot show all that an upgrade would do.
  void WarnOfReleases() {
    using Release = std::pair<std::string, std::string>;
    const auto release_of = [](const DesiredObject& desired) {
      return Release(desired.policy.release_namespace, desired.policy.release);
    };
    std::map<Release, std::vector<std::string>> missing;
    for (const auto& [key, position] : written_) {
      const DesiredObjectPtr desired = fleet_.desired_state.Find(key);
      if (desired && !desired->policy.release.empty() && caller_.may_get(key))
        missing.try_emplace(release_of(*desired));
    }
    if (missing.empty()) return;
    for (const DesiredObjectPtr& desired : fleet_.desired_state.All()) {
      const auto names = missing.find(release_of(*desired));
      if (names != missing.end() && desired->object && !written_.contains(desired->key) &&
          caller_.may_get(desired->key))
        names->second.push_back(desired->key.resource + "/" + desired->key.name);
    }
    for (auto& [release, names] : missing) {
      std::ranges::sort(names);
      plan_.warnings.push_back(fmt::format(
          "Helm release {}: `helm upgrade` would also remove the fields that the chart has dropped{}{}",
          release.second,
          names.empty() ? "" : ", and delete what these manifests lack: ", fmt::join(names, ", ")));
    }
  }

  void Warn(const api::Key& key, std::string_view words) {
    plan_.warnings.push_back(fmt::format("{}/{}: {}", key.resource, key.name, words));
  }

  void Record(DryWrite write) {
    const api::Key& key = write.key;
    if (!written_.try_emplace(key, written_.size()).second)
      Warn(key, "it is given more than once, and only the last is planned");
    for (const std::string& warning : write.warnings) Warn(key, warning);
    if (write.object) planned_.Write(write.object);
    // An earlier refusal stands, as it would for kubectl.
    if (!steps_[key].empty() && !steps_[key].begin()->second.refusal.empty()) return;
    steps_[key].clear();
    if (write.action == PlanAction::kUpdate && write.fields.empty() && write.refusal.empty()) return;
    steps_[key][""] = {.resource = key.resource,
                       .namespace_ = key.ns,
                       .name = key.name,
                       .action = write.action,
                       .refusal = std::move(write.refusal),
                       .fields = std::move(write.fields)};
  }

  // From what the syncers know, with no request: so a copy that would not change costs the member nothing.
  base::Task<> PredictSteps(const PlannedState::Subject& subject) {
    co_await pacer_.Yield();
    const DesiredObject& desired = *subject.desired;
    const bool visible = caller_.may_get(desired.key);
    bool selected = false;
    std::string undecided;
    const auto consider = [&](const api::Cluster& cluster) {
      const Selection selection = Place(desired.GetPolicies(), cluster);
      selected = selected || selection == Selection::kSelected;
      if (selection == Selection::kUndecided && cluster.name != desired.policy.source)
        (void)Place(desired.GetPolicies(), cluster, &undecided);
      const std::optional<PlanAction> action = subject.written || planned_.Affects(desired, cluster)
                                                   ? Expect(subject.desired, cluster)
                                                   : std::nullopt;
      if (!action) return;
      if (!visible || listed_ == kMostSteps) {
        ++(visible ? plan_.omitted : plan_.hidden);
      } else {
        ++listed_;
        expected_[cluster.name].push_back({subject.desired, &cluster, *action});
      }
    };
    if (!subject.everywhere) {
      for (const std::string& name : planned_.ChangedClusters()) consider(planned_.Clusters().at(name));
      co_return;
    }
    for (const auto& item : planned_.Clusters()) {
      consider(item.second);
      co_await pacer_.Yield();
    }
    if (subject.written && !selected && !IsHubOnly(desired.GetPolicies()))
      Warn(desired.key,
           undecided.empty() ? "it selects no cluster" : "its copies cannot be planned: " + undecided);
    if (visible && !desired.shortfall.empty()) Warn(desired.key, desired.shortfall);
  }

  std::optional<PlanAction> Expect(const DesiredObjectPtr& desired, const api::Cluster& cluster) {
    MemberCache cache(fleet_.federation, planned_.desired_state, planned_.renderer, cluster);
    Copy& copy = cache.Open(desired);
    const MemberSyncer* syncer = FindSyncer(syncers_, cluster.name);
    const DesiredObjectPtr real = fleet_.desired_state.Find(desired->key);
    if (const auto known = syncer && real ? syncer->SnapshotOf(*real) : std::nullopt) {
      copy.observed = known->observed;
      copy.settled_digest = known->settled_digest;
    }
    // A member that has not been listed since the hub started may well hold what it was to have.
    if (!copy.observed && syncer && real && !syncer->HasListedAll() &&
        IntentFor(*real, syncer->Cluster()) == Intent::kWanted)
      copy.observed = ObservedCopy{.mark = Mark{.source_uid = real->object->uid}};
    const std::optional<PlanAction> action = ActionOf(cache.Next(copy), desired->key);
    return action && planned_.IsAbandoned(cluster.name) ? PlanAction::kKeep : action;
  }

  base::Task<> AskMember(const std::vector<PredictedStep>& expected) {
    DryRunTransport transport(fleet_, FindSyncer(syncers_, expected.front().cluster->name), deadline_);
    const auto ask = [&](size_t i) { return Ask(transport, expected[i]); };
    co_await ForEach(expected.size(), kDryRunsAtOnce, ask);
  }

  base::Task<> Ask(DryRunTransport& transport, const PredictedStep& expected) {
    const DesiredObject& desired = *expected.desired;
    const api::Cluster& cluster = *expected.cluster;
    PlanStep step{.resource = desired.key.resource,
                  .namespace_ = desired.key.ns,
                  .name = desired.key.name,
                  .cluster = cluster.name,
                  .action = expected.action};
    if (planned_.IsAbandoned(cluster.name)) {
      step.note = "it stays, and is no longer synced";
    } else if (!transport.Obstacle().empty()) {
      step.unchecked = transport.Obstacle();
    } else {
      DryRunResult dry_run =
          co_await transport.DryRun(planned_.desired_state, planned_.renderer, cluster, expected.desired);
      if (!TakeDryRun(step, std::move(dry_run), desired, cluster)) co_return;
    }
    if (step.note.empty() && cluster.paused) step.note = "once the member is resumed";
    if (step.note.empty() && step.action == PlanAction::kDelete)
      (void)Place(desired.GetPolicies(), cluster, &step.note);
    if (step.action == PlanAction::kCreate || step.action == PlanAction::kUpdate ||
        step.action == PlanAction::kAdopt)
      DescribeAssignment(step, desired, cluster);
    steps_[desired.key][cluster.name] = std::move(step);
    co_await fleet_.clock.Sleep(base::Duration::zero());
  }

  void DescribeAssignment(PlanStep& step, const DesiredObject& desired, const api::Cluster& cluster) {
    const Assignment* assignment = desired.AssignmentFor(cluster.name);
    if (!assignment || !assignment->spec) return;
    step.replicas = assignment->share;
    if (!desired.policy.rollout.waves.empty()) step.wave = desired.policy.rollout.WaveOf(cluster) + 1;
    try {
      if (step.action != PlanAction::kUpdate && (!desired.policy.overrides.empty() || assignment->share)) {
        step.fields =
            DiffFields(desired.key, Render(fleet_.federation, *desired.object, 0, nullptr, {}).config,
                       planned_.renderer.ConfigOf(*assignment, cluster));
      } else if (step.action == PlanAction::kUpdate && !(step.refusal + step.unchecked).empty()) {
        api::Json config = planned_.renderer.ConfigOf(*assignment, cluster);
        if (api::Json before = PresentConfig(desired.key, cluster.name); !before.is_null())
          step.fields = DiffFields(desired.key, std::move(before), std::move(config));
      }
    } catch (const std::invalid_argument& error) {
      if (step.refusal.empty()) step.refusal = Redact(error.what(), desired.object->Parse());
    }
  }

  // What the hub sends there now, or null.
  api::Json PresentConfig(const api::Key& key, const std::string& cluster) {
    const DesiredObjectPtr real = fleet_.desired_state.Find(key);
    const MemberSyncer* syncer = FindSyncer(syncers_, cluster);
    if (!real || !syncer || IntentFor(*real, syncer->Cluster()) != Intent::kWanted) return nullptr;
    try {
      return fleet_.renderer.ConfigOf(*real->AssignmentFor(cluster), syncer->Cluster());
    } catch (const std::invalid_argument&) {
      return nullptr;
    }
  }

  registry::Registry& registry_;
  const Fleet& fleet_;
  const MemberSyncers& syncers_;
  const registry::ComputedRequest& caller_;
  base::Instant deadline_;
  Pacer pacer_{fleet_.clock};
  PlannedState planned_;
  // The position of each object in the request.
  std::map<api::Key, size_t> written_;
  std::map<std::string, std::vector<PredictedStep>> expected_;
  size_t listed_ = 0;
  std::map<api::Key, std::map<std::string, PlanStep>> steps_;
  api::Plan plan_;
};

}  // namespace

base::Task<api::Plan> MakePlan(registry::Registry& registry, const Fleet& fleet, const MemberSyncers& syncers,
                               const Scheduler& scheduler, const registry::ComputedRequest& caller) {
  PlanBuilder builder(registry, fleet, syncers, scheduler, caller);
  co_return co_await builder.Run();
}

}  // namespace kubefed::sync
