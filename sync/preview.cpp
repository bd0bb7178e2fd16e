#include "sync/preview.h"

#include <fmt/format.h>

#include "federation/api/names.h"
#include "federation/client/call.h"
#include "sync/field_diff.h"
#include "sync/kind_rules.h"
#include "sync/pacer.h"
#include "sync/rehearsal.h"
#include "sync/render.h"
#include "sync/scenario.h"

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
bool CameTooEarly(const api::Status& failure, const Entry& entry, const api::Cluster& cluster) {
  const EntryPtr& missing = failure.kind == api::kNamespaces ? entry.ns : entry.needs;
  return failure.code == 404 && missing && missing->object &&
         Place(missing->GetBounds(), cluster) == Verdict::kSelected;
}

// Replaces what the lane's knowledge suggested with the member's answer. False if there is nothing to do.
bool TakeVerdict(PlanStep& step, Rehearsal rehearsal, const Entry& entry, const api::Cluster& cluster) {
  const std::optional<PlanAction> action = ActionOf(rehearsal.action, entry.key);
  step.action = action.value_or(step.action);
  if (const std::optional<api::Status>& failure = rehearsal.failure) {
    if (CameTooEarly(*failure, entry, cluster)) {
      step.unchecked = failure->kind == api::kNamespaces ? "its Namespace is not there yet"
                                                         : "its definition is not there yet";
    } else {
      (client::IsOutage(*failure) ? step.unchecked : step.refusal) = failure->message;
    }
    return true;
  }
  if (rehearsal.lacks_fields) {
    step.refusal = rehearsal.problem->reason;
    return true;
  }
  if (!action || (rehearsal.action == Action::kCheck && !rehearsal.writes)) return false;
  if (const std::optional<Problem>& problem = rehearsal.problem) {
    step.note = problem->reason;
    if (problem->state == api::CopyState::kKept) step.action = PlanAction::kKeep;
    if (problem->state == api::CopyState::kConflict) step.action = PlanAction::kConflict;
  }
  if (rehearsal.must_stay && step.action == PlanAction::kDelete) {
    step.action = PlanAction::kRelease;
    step.note = "it holds objects of the member's own";
  }
  if (rehearsal.autoscaled) step.note = "the member's autoscaler keeps its replicas";
  if (step.action == PlanAction::kUpdate)
    step.fields = DiffFields(entry.key, std::move(rehearsal.live), std::move(rehearsal.result));
  return true;
}

class Previewer {
 public:
  Previewer(registry::Registry& registry, const Fleet& fleet, const Lanes& lanes, const Conductor& conductor,
            const registry::Inquiry& inquiry)
      : registry_(registry),
        fleet_(fleet),
        lanes_(lanes),
        inquiry_(inquiry),
        deadline_(DeadlineOf(inquiry, fleet.scheduler.Now())),
        scenario_(registry, fleet, lanes, conductor) {}

  base::Task<api::Plan> Run() {
    co_await WriteInHub();
    co_await scenario_.Settle();
    for (const auto& item : scenario_.Subjects()) co_await Foresee(item.second);
    std::vector<std::vector<Expected>*> members;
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
  struct Expected {
    EntryPtr entry;
    const api::Cluster* cluster;
    PlanAction action;
  };

  base::Task<> WriteInHub() {
    const auto request = api::FromJson<api::PlanRequest>(inquiry_.body);
    DryWriter writer(registry_, inquiry_, request);
    if (request.cluster) {
      Record(co_await writer.Change(*request.cluster));
      if (request.cluster->verb == api::ClusterVerb::kUnjoin)
        scenario_.Unjoin(request.cluster->name, request.cluster->delete_copies);
    }
    for (const api::Json& object : request.objects) {
      co_await pacer_.Breathe();
      Record(co_await writer.Apply(object));
    }
    scenario_.renderer.Assume(writer.Kinds());
    WarnOfReleases();
  }

  // An apply removes nothing that Helm wrote, so it cannot show all that an upgrade would do.
  void WarnOfReleases() {
    using Release = std::pair<std::string, std::string>;
    const auto release_of = [](const Entry& entry) {
      return Release(entry.directives.release_namespace, entry.directives.release);
    };
    std::map<Release, std::vector<std::string>> missing;
    for (const auto& [key, position] : written_) {
      const EntryPtr entry = fleet_.catalog.Find(key);
      if (entry && !entry->directives.release.empty() && inquiry_.may_get(key))
        missing.try_emplace(release_of(*entry));
    }
    if (missing.empty()) return;
    for (const EntryPtr& entry : fleet_.catalog.All()) {
      const auto names = missing.find(release_of(*entry));
      if (names != missing.end() && entry->object && !written_.contains(entry->key) &&
          inquiry_.may_get(entry->key))
        names->second.push_back(entry->key.resource + "/" + entry->key.name);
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
    if (write.object) scenario_.Write(write.object);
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

  // From what the lanes know, with no request: so a copy that would not change costs the member nothing.
  base::Task<> Foresee(const Scenario::Subject& subject) {
    co_await pacer_.Breathe();
    const Entry& entry = *subject.entry;
    const bool visible = inquiry_.may_get(entry.key);
    bool selected = false;
    std::string undecided;
    const auto consider = [&](const api::Cluster& cluster) {
      const Verdict verdict = Place(entry.GetBounds(), cluster);
      selected = selected || verdict == Verdict::kSelected;
      if (verdict == Verdict::kUndecided && cluster.name != entry.directives.source)
        (void)Place(entry.GetBounds(), cluster, &undecided);
      const std::optional<PlanAction> action = subject.written || scenario_.BearsOn(entry, cluster)
                                                   ? Expect(subject.entry, cluster)
                                                   : std::nullopt;
      if (!action) return;
      if (!visible || listed_ == kMostSteps) {
        ++(visible ? plan_.omitted : plan_.hidden);
      } else {
        ++listed_;
        expected_[cluster.name].push_back({subject.entry, &cluster, *action});
      }
    };
    if (!subject.everywhere) {
      for (const std::string& name : scenario_.ChangedClusters()) consider(scenario_.Clusters().at(name));
      co_return;
    }
    for (const auto& item : scenario_.Clusters()) {
      consider(item.second);
      co_await pacer_.Breathe();
    }
    if (subject.written && !selected && !IsHubOnly(entry.GetBounds()))
      Warn(entry.key,
           undecided.empty() ? "it selects no cluster" : "its copies cannot be planned: " + undecided);
    if (visible && !entry.shortfall.empty()) Warn(entry.key, entry.shortfall);
  }

  std::optional<PlanAction> Expect(const EntryPtr& entry, const api::Cluster& cluster) {
    Ledger ledger(fleet_.federation, scenario_.catalog, scenario_.renderer, cluster);
    Copy& copy = ledger.Open(entry);
    const Lane* lane = FindLane(lanes_, cluster.name);
    const EntryPtr real = fleet_.catalog.Find(entry->key);
    if (const Copy* known = lane && real ? lane->Holdings().Find(real->id) : nullptr) {
      copy.observed = known->observed;
      copy.settled_digest = known->settled_digest;
    }
    // A member that has not been listed since the hub started may well hold what it was to have.
    if (!copy.observed && lane && real && !lane->HoldingsAreWhole() &&
        lane->Holdings().WishFor(*real) == Wish::kWanted)
      copy.observed = Observed{.mark = Mark{.source_uid = real->object->uid}};
    const std::optional<PlanAction> action = ActionOf(ledger.Next(copy), entry->key);
    return action && scenario_.IsAbandoned(cluster.name) ? PlanAction::kKeep : action;
  }

  base::Task<> AskMember(const std::vector<Expected>& expected) {
    Excursion excursion(fleet_, FindLane(lanes_, expected.front().cluster->name), deadline_);
    const auto ask = [&](size_t i) { return Ask(excursion, expected[i]); };
    co_await ForEach(expected.size(), kRehearsalsAtOnce, ask);
  }

  base::Task<> Ask(Excursion& excursion, const Expected& expected) {
    const Entry& entry = *expected.entry;
    const api::Cluster& cluster = *expected.cluster;
    PlanStep step{.resource = entry.key.resource,
                  .namespace_ = entry.key.ns,
                  .name = entry.key.name,
                  .cluster = cluster.name,
                  .action = expected.action};
    if (scenario_.IsAbandoned(cluster.name)) {
      step.note = "it stays, and is no longer synced";
    } else if (!excursion.Obstacle().empty()) {
      step.unchecked = excursion.Obstacle();
    } else {
      Rehearsal rehearsal =
          co_await excursion.Rehearse(scenario_.catalog, scenario_.renderer, cluster, expected.entry);
      if (!TakeVerdict(step, std::move(rehearsal), entry, cluster)) co_return;
    }
    if (step.note.empty() && cluster.paused) step.note = "once the member is resumed";
    if (step.note.empty() && step.action == PlanAction::kDelete)
      (void)Place(entry.GetBounds(), cluster, &step.note);
    if (step.action == PlanAction::kCreate || step.action == PlanAction::kUpdate ||
        step.action == PlanAction::kAdopt)
      DescribeOrder(step, entry, cluster);
    steps_[entry.key][cluster.name] = std::move(step);
    co_await fleet_.scheduler.Sleep(base::Duration::zero());
  }

  void DescribeOrder(PlanStep& step, const Entry& entry, const api::Cluster& cluster) {
    const Order* order = entry.OrderFor(cluster.name);
    if (!order || !order->edition) return;
    step.replicas = order->share;
    if (!entry.directives.rollout.waves.empty()) step.wave = entry.directives.rollout.WaveOf(cluster) + 1;
    try {
      if (step.action != PlanAction::kUpdate && (!entry.directives.overrides.empty() || order->share)) {
        step.fields = DiffFields(entry.key, Render(fleet_.federation, *entry.object, 0, nullptr, {}).config,
                                 scenario_.renderer.ConfigOf(*order, cluster));
      } else if (step.action == PlanAction::kUpdate && !(step.refusal + step.unchecked).empty()) {
        api::Json config = scenario_.renderer.ConfigOf(*order, cluster);
        if (api::Json before = PresentConfig(entry.key, cluster.name); !before.is_null())
          step.fields = DiffFields(entry.key, std::move(before), std::move(config));
      }
    } catch (const std::invalid_argument& error) {
      if (step.refusal.empty()) step.refusal = Redact(error.what(), entry.object->Parse());
    }
  }

  // What the hub sends there now, or null.
  api::Json PresentConfig(const api::Key& key, const std::string& cluster) {
    const EntryPtr real = fleet_.catalog.Find(key);
    const Lane* lane = FindLane(lanes_, cluster);
    if (!real || !lane || lane->Holdings().WishFor(*real) != Wish::kWanted) return nullptr;
    try {
      return fleet_.renderer.ConfigOf(*real->OrderFor(cluster), lane->Cluster());
    } catch (const std::invalid_argument&) {
      return nullptr;
    }
  }

  registry::Registry& registry_;
  const Fleet& fleet_;
  const Lanes& lanes_;
  const registry::Inquiry& inquiry_;
  base::Instant deadline_;
  Pacer pacer_{fleet_.scheduler};
  Scenario scenario_;
  // The position of each object in the request.
  std::map<api::Key, size_t> written_;
  std::map<std::string, std::vector<Expected>> expected_;
  size_t listed_ = 0;
  std::map<api::Key, std::map<std::string, PlanStep>> steps_;
  api::Plan plan_;
};

}  // namespace

base::Task<api::Plan> Preview(registry::Registry& registry, const Fleet& fleet, const Lanes& lanes,
                              const Conductor& conductor, const registry::Inquiry& inquiry) {
  Previewer previewer(registry, fleet, lanes, conductor, inquiry);
  co_return co_await previewer.Run();
}

}  // namespace kubefed::sync
