#include "sync/plan/verification.h"

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/plan/dry_run.h"
#include "sync/plan/field_diff.h"
#include "sync/status/deliveries.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

// A watch that is well has told its syncer of a change by then.
constexpr base::Duration kGrace = 1s;

// What the hub takes one name in one member to be. A finding counts only if this held still around it.
struct ExpectedState {
  CopyState state = CopyState::kNotSelected;
  std::string version;  // Empty: there is nothing.
  uint64_t spec_id = 0;
  Health health = Health::kHealthy;
  bool lacks_fields = false;

  [[nodiscard]] bool IsDelivered() const {
    return state == CopyState::kSynced || state == CopyState::kProgressing ||
           state == CopyState::kUnhealthy || lacks_fields;
  }
  [[nodiscard]] bool IsAbsent() const { return state == CopyState::kNotSelected && version.empty(); }
  bool operator==(const ExpectedState&) const = default;
};

ExpectedState ExpectedStateOf(const MemberSyncer* syncer, const DesiredObjectPtr& desired) {
  if (!syncer || !desired) return {};
  ExpectedState expected{.state = syncer->StatusOf(*desired, false).state,
                         .spec_id = IdOf(desired->latest.spec)};
  if (const auto copy = syncer->SnapshotOf(*desired); copy && copy->observed) {
    expected.version = copy->observed->version;
    expected.lacks_fields = copy->lacks_fields;
    if (copy->observed->report) expected.health = copy->observed->report->health;
  }
  return expected;
}

// Empty if the member is as the hub reports.
std::string Finding(const DryRunResult& dry_run, const ExpectedState& expected, const ObservedCopy& seen) {
  if (dry_run.lacks_fields && !dry_run.writes) return dry_run.problem->reason;
  if (dry_run.action == Action::kReportConflict && api::StringAt(dry_run.live, {"kind"}) == "Namespace")
    return dry_run.problem->reason;
  switch (dry_run.action) {
    case Action::kCreate:
      return "the member does not have it";
    case Action::kUpdate:
      return "the member has another revision";
    case Action::kWait:
      return "it is being deleted in the member";
    case Action::kCheck:
      if (dry_run.writes) return "it has been changed in the member";
      if (!seen.report || seen.report->health == expected.health) return "";
      return seen.report->health == Health::kHealthy ? "it is healthy"
                                                     : "it is not healthy: " + seen.report->reason;
    case Action::kNone:
    case Action::kUse:
      return "";
    default:
      return "the member's object of this name is not our copy of it";
  }
}

class Verifier {
 public:
  Verifier(const Fleet& fleet, const MemberSyncers& syncers, const registry::ComputedRequest& caller)
      : fleet_(fleet),
        syncers_(syncers),
        caller_(caller),
        deadline_(DeadlineOf(caller, fleet.clock.Now())),
        desired_objects_(AskedAbout(fleet.desired_state, caller.query, caller.may_get)) {
    for (const DesiredObjectPtr& desired : desired_objects_) resources_.insert(desired->key.resource);
    for (const auto& [resource, kind] : fleet.kinds) {
      if (IsAskedAbout({resource, asked_.ns})) resources_.insert(resource);
    }
  }

  base::Task<api::Verification> Run() {
    std::vector<api::Cluster> clusters;
    clusters.reserve(syncers_.size());
    for (const auto& [name, syncer] : syncers_) clusters.push_back(syncer.Cluster());
    const auto read = [&](size_t i) { return ReadMember(clusters[i]); };
    co_await ForEach(clusters.size(), kMembersAtOnce, read);
    std::ranges::sort(result_.differences, {}, [](const api::Discrepancy& each) {
      return std::tie(each.resource, each.namespace_, each.name, each.cluster);
    });
    co_return std::move(result_);
  }

 private:
  struct Suspect {
    api::Key key;
    ExpectedState expected;
    api::Discrepancy difference;
  };
  struct MemberCheck {
    const api::Cluster& cluster;
    DryRunTransport transport;
    std::vector<Suspect> suspects;
  };

  // For a name of which the hub may have no record.
  [[nodiscard]] bool IsAskedAbout(const api::Key& key) const {
    const auto fits = [](const std::string& asked, const std::string& given) {
      return asked.empty() || asked == given;
    };
    return caller_.Parameter("release").empty() && fits(asked_.resource, key.resource) &&
           fits(asked_.ns, key.ns) && fits(asked_.name, key.name) && caller_.may_get(key);
  }

  [[nodiscard]] ExpectedState Expected(const MemberCheck& check, const api::Key& key) const {
    return ExpectedStateOf(FindSyncer(syncers_, check.cluster.name), fleet_.desired_state.Find(key));
  }

  base::Task<> ReadMember(const api::Cluster& cluster) {
    // Nothing is claimed of a paused member.
    if (cluster.paused) co_return result_.paused.push_back(cluster.name);
    MemberCheck check{cluster, DryRunTransport(fleet_, FindSyncer(syncers_, cluster.name), deadline_)};
    try {
      if (!check.transport.Obstacle().empty()) throw api::Failure(0, "", check.transport.Obstacle());
      std::vector<DesiredObjectPtr> delivered;
      Pacer pacer(fleet_.clock);
      for (const DesiredObjectPtr& desired : desired_objects_) {
        const ExpectedState expected = ExpectedStateOf(FindSyncer(syncers_, cluster.name), desired);
        if (expected.IsDelivered()) delivered.push_back(desired);
        if (!expected.IsDelivered() && expected.state != CopyState::kNotSelected) ++result_.unsettled;
        co_await pacer.Yield();
      }
      const auto compare = [&](size_t i) { return Compare(check, delivered[i]); };
      co_await ForEach(delivered.size(), kDryRunsAtOnce, compare);
      for (const std::string& resource : resources_) co_await FindUnknownCopies(check, resource);
    } catch (const api::StatusError& error) {
      NoteUnread(cluster, error.status);
    }
    if (!result_.unread.contains(cluster.name)) ++result_.clusters;
    if (!check.suspects.empty()) co_await fleet_.clock.Sleep(kGrace);
    for (Suspect& suspect : check.suspects) {
      if (Expected(check, suspect.key) == suspect.expected)
        result_.differences.push_back(std::move(suspect.difference));
    }
  }

  void NoteUnread(const api::Cluster& cluster, const api::Status& failure) {
    const bool explained = caller_.may_get({.resource = std::string(api::kClusters), .name = cluster.name});
    result_.unread.emplace(cluster.name, explained ? failure.message : "it could not be read");
  }

  static api::Discrepancy& AddSuspect(MemberCheck& check, const api::Key& key, const ExpectedState& expected,
                                      std::string found) {
    return check.suspects
        .emplace_back(
            Suspect{key,
                    expected,
                    {key.resource, key.ns, key.name, check.cluster.name, expected.state, std::move(found)}})
        .difference;
  }

  base::Task<> Compare(MemberCheck& check, DesiredObjectPtr desired) {
    const ExpectedState expected = Expected(check, desired->key);
    if (!expected.IsDelivered()) co_return;
    DryRunResult dry_run =
        co_await check.transport.DryRun(fleet_.desired_state, fleet_.renderer, check.cluster, desired);
    // That the member would refuse the repair does not make the finding less true.
    if (dry_run.failure && !dry_run.writes) co_return NoteUnread(check.cluster, *dry_run.failure);
    ++result_.copies;
    std::string found = Finding(dry_run, expected, Observe(fleet_.federation, desired->key, dry_run.live));
    if (found.empty()) co_return;
    api::Discrepancy& difference = AddSuspect(check, desired->key, expected, std::move(found));
    const bool ours = dry_run.action == Action::kCheck || dry_run.action == Action::kUpdate;
    if (ours && dry_run.writes && !dry_run.failure)
      difference.fields = DiffFields(desired->key, std::move(dry_run.live), std::move(dry_run.result));
  }

  base::Task<> FindUnknownCopies(MemberCheck& check, const std::string& resource) {
    const std::string version = check.transport.ServedVersion(resource);
    if (version.empty()) co_return;
    std::vector<api::Key> unknown;
    const auto note = [&](const api::Json& object) {
      api::Key key = KeyOf(resource, object);
      if (ReadMark(fleet_.federation, key, object) && Expected(check, key).IsAbsent() && IsAskedAbout(key))
        unknown.push_back(std::move(key));
      return true;
    };
    std::vector<std::string> namespaces = check.cluster.namespaces;
    if (namespaces.empty()) namespaces.push_back(fleet_.kinds.at(resource).namespaced ? asked_.ns : "");
    for (const std::string& ns : namespaces) {
      std::string target = client::WithQuery(
          client::PathOf(version, {resource, ns}),
          {{"labelSelector", fmt::format("{}={}", api::kOwnerLabel, fleet_.federation.uid)}});
      co_await client::List(check.transport, std::move(target), client::kAcceptMetadataList, note);
    }
    // The list may be older than a removal that the syncer has seen.
    for (const api::Key& key : unknown) {
      const ExpectedState expected = Expected(check, key);
      const api::Json object = co_await client::GetIfPresent(check.transport, client::PathOf(version, key));
      if (expected.IsAbsent() && ReadMark(fleet_.federation, key, object))
        AddSuspect(check, key, expected, "the member has a copy of which the hub has not heard");
    }
  }

  const Fleet& fleet_;
  const MemberSyncers& syncers_;
  const registry::ComputedRequest& caller_;
  api::Key asked_{caller_.Parameter("resource"), caller_.Parameter("namespace"), caller_.Parameter("name")};
  base::Instant deadline_;
  std::vector<DesiredObjectPtr> desired_objects_;
  std::set<std::string> resources_;
  api::Verification result_;
};

}  // namespace

base::Task<api::Verification> Verify(const Fleet& fleet, const MemberSyncers& syncers,
                                     const registry::ComputedRequest& caller) {
  Verifier verifier(fleet, syncers, caller);
  co_return co_await verifier.Run();
}

}  // namespace kubefed::sync
