#include "sync/verification.h"

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/deliveries.h"
#include "sync/field_diff.h"
#include "sync/pacer.h"
#include "sync/rehearsal.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

// A watch that is well has told its lane of a change by then.
constexpr base::Duration kGrace = 1s;

// What the hub takes one name in one member to be. A finding counts only if this held still around it.
struct Belief {
  CopyState state = CopyState::kNotSelected;
  std::string version;  // Empty: there is nothing.
  EditionPtr edition;
  Vigour vigour = Vigour::kHealthy;
  bool lacks_fields = false;

  [[nodiscard]] bool IsDelivered() const {
    return state == CopyState::kSynced || state == CopyState::kProgressing ||
           state == CopyState::kUnhealthy || lacks_fields;
  }
  [[nodiscard]] bool IsAbsent() const { return state == CopyState::kNotSelected && version.empty(); }
  bool operator==(const Belief&) const = default;
};

Belief BeliefOf(const Lane* lane, const EntryPtr& entry) {
  if (!lane || !entry) return {};
  Belief belief{.state = lane->StatusOf(*entry, false).state, .edition = entry->plain.edition};
  if (const Copy* copy = lane->Holdings().Find(entry->id); copy && copy->observed) {
    belief.version = copy->observed->version;
    belief.lacks_fields = copy->lacks_fields;
    if (copy->observed->report) belief.vigour = copy->observed->report->vigour;
  }
  return belief;
}

// Empty if the member is as believed.
std::string Finding(const Rehearsal& rehearsal, const Belief& belief, const Observed& seen) {
  if (rehearsal.lacks_fields && !rehearsal.writes) return rehearsal.problem->reason;
  if (rehearsal.action == Action::kReportConflict && api::StringAt(rehearsal.live, {"kind"}) == "Namespace")
    return rehearsal.problem->reason;
  switch (rehearsal.action) {
    case Action::kCreate:
      return "the member does not have it";
    case Action::kUpdate:
      return "the member has another revision";
    case Action::kWait:
      return "it is being deleted in the member";
    case Action::kCheck:
      if (rehearsal.writes) return "it has been changed in the member";
      if (!seen.report || seen.report->vigour == belief.vigour) return "";
      return seen.report->vigour == Vigour::kHealthy ? "it is healthy"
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
  Verifier(const Fleet& fleet, const Lanes& lanes, const registry::Inquiry& inquiry)
      : fleet_(fleet),
        lanes_(lanes),
        inquiry_(inquiry),
        deadline_(DeadlineOf(inquiry, fleet.scheduler.Now())),
        entries_(AskedAbout(fleet.catalog, inquiry.query, inquiry.may_get)) {
    for (const EntryPtr& entry : entries_) resources_.insert(entry->key.resource);
    for (const auto& [resource, kind] : fleet.kinds) {
      if (IsAskedAbout({resource, asked_.ns})) resources_.insert(resource);
    }
  }

  base::Task<api::Verification> Run() {
    std::vector<api::Cluster> clusters;
    clusters.reserve(lanes_.size());
    for (const auto& [name, lane] : lanes_) clusters.push_back(lane.Cluster());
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
    Belief belief;
    api::Discrepancy difference;
  };
  struct Reading {
    const api::Cluster& cluster;
    Excursion excursion;
    std::vector<Suspect> suspects;
  };

  // For a name of which the hub may have no record.
  [[nodiscard]] bool IsAskedAbout(const api::Key& key) const {
    const auto fits = [](const std::string& asked, const std::string& given) {
      return asked.empty() || asked == given;
    };
    return inquiry_.Parameter("release").empty() && fits(asked_.resource, key.resource) &&
           fits(asked_.ns, key.ns) && fits(asked_.name, key.name) && inquiry_.may_get(key);
  }

  [[nodiscard]] Belief Believed(const Reading& reading, const api::Key& key) const {
    return BeliefOf(FindLane(lanes_, reading.cluster.name), fleet_.catalog.Find(key));
  }

  base::Task<> ReadMember(const api::Cluster& cluster) {
    // Nothing is claimed of a paused member.
    if (cluster.paused) co_return result_.paused.push_back(cluster.name);
    Reading reading{cluster, Excursion(fleet_, FindLane(lanes_, cluster.name), deadline_)};
    try {
      if (!reading.excursion.Obstacle().empty()) throw api::Failure(0, "", reading.excursion.Obstacle());
      std::vector<EntryPtr> delivered;
      Pacer pacer(fleet_.scheduler);
      for (const EntryPtr& entry : entries_) {
        const Belief belief = BeliefOf(FindLane(lanes_, cluster.name), entry);
        if (belief.IsDelivered()) delivered.push_back(entry);
        if (!belief.IsDelivered() && belief.state != CopyState::kNotSelected) ++result_.unsettled;
        co_await pacer.Breathe();
      }
      const auto compare = [&](size_t i) { return Compare(reading, delivered[i]); };
      co_await ForEach(delivered.size(), kRehearsalsAtOnce, compare);
      for (const std::string& resource : resources_) co_await SeekUnknown(reading, resource);
    } catch (const api::StatusError& error) {
      NoteUnread(cluster, error.status);
    }
    if (!result_.unread.contains(cluster.name)) ++result_.clusters;
    if (!reading.suspects.empty()) co_await fleet_.scheduler.Sleep(kGrace);
    for (Suspect& suspect : reading.suspects) {
      if (Believed(reading, suspect.key) == suspect.belief)
        result_.differences.push_back(std::move(suspect.difference));
    }
  }

  void NoteUnread(const api::Cluster& cluster, const api::Status& failure) {
    const bool explained = inquiry_.may_get({.resource = std::string(api::kClusters), .name = cluster.name});
    result_.unread.emplace(cluster.name, explained ? failure.message : "it could not be read");
  }

  static api::Discrepancy& Suspects(Reading& reading, const api::Key& key, const Belief& belief,
                                    std::string found) {
    return reading.suspects
        .emplace_back(
            Suspect{key,
                    belief,
                    {key.resource, key.ns, key.name, reading.cluster.name, belief.state, std::move(found)}})
        .difference;
  }

  base::Task<> Compare(Reading& reading, EntryPtr entry) {
    const Belief belief = Believed(reading, entry->key);
    if (!belief.IsDelivered()) co_return;
    Rehearsal rehearsal =
        co_await reading.excursion.Rehearse(fleet_.catalog, fleet_.renderer, reading.cluster, entry);
    // That the member would refuse the repair does not make the finding less true.
    if (rehearsal.failure && !rehearsal.writes) co_return NoteUnread(reading.cluster, *rehearsal.failure);
    ++result_.copies;
    std::string found = Finding(rehearsal, belief, Observe(fleet_.federation, entry->key, rehearsal.live));
    if (found.empty()) co_return;
    api::Discrepancy& difference = Suspects(reading, entry->key, belief, std::move(found));
    const bool ours = rehearsal.action == Action::kCheck || rehearsal.action == Action::kUpdate;
    if (ours && rehearsal.writes && !rehearsal.failure)
      difference.fields = DiffFields(entry->key, std::move(rehearsal.live), std::move(rehearsal.result));
  }

  base::Task<> SeekUnknown(Reading& reading, const std::string& resource) {
    const std::string version = reading.excursion.ServedVersion(resource);
    if (version.empty()) co_return;
    std::vector<api::Key> unknown;
    const auto note = [&](const api::Json& object) {
      api::Key key = KeyOf(resource, object);
      if (ReadMark(fleet_.federation, key, object) && Believed(reading, key).IsAbsent() && IsAskedAbout(key))
        unknown.push_back(std::move(key));
      return true;
    };
    std::vector<std::string> namespaces = reading.cluster.namespaces;
    if (namespaces.empty()) namespaces.push_back(fleet_.kinds.at(resource).namespaced ? asked_.ns : "");
    for (const std::string& ns : namespaces) {
      std::string target = client::WithQuery(
          client::PathOf(version, {resource, ns}),
          {{"labelSelector", fmt::format("{}={}", api::kOwnerLabel, fleet_.federation.uid)}});
      co_await client::List(reading.excursion, std::move(target), client::kAcceptMetadataList, note);
    }
    // The list may be older than a removal that the lane has seen.
    for (const api::Key& key : unknown) {
      const Belief belief = Believed(reading, key);
      const api::Json object = co_await client::GetIfPresent(reading.excursion, client::PathOf(version, key));
      if (belief.IsAbsent() && ReadMark(fleet_.federation, key, object))
        Suspects(reading, key, belief, "the member has a copy of which the hub has not heard");
    }
  }

  const Fleet& fleet_;
  const Lanes& lanes_;
  const registry::Inquiry& inquiry_;
  api::Key asked_{inquiry_.Parameter("resource"), inquiry_.Parameter("namespace"),
                  inquiry_.Parameter("name")};
  base::Instant deadline_;
  std::vector<EntryPtr> entries_;
  std::set<std::string> resources_;
  api::Verification result_;
};

}  // namespace

base::Task<api::Verification> Verify(const Fleet& fleet, const Lanes& lanes,
                                     const registry::Inquiry& inquiry) {
  Verifier verifier(fleet, lanes, inquiry);
  co_return co_await verifier.Run();
}

}  // namespace kubefed::sync
