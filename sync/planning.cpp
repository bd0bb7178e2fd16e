#include "sync/planning.h"

#include <algorithm>

#include "sync/division.h"
#include "sync/kind_rules.h"
#include "sync/unstaged_edits.h"

namespace kubefed::sync {
namespace {

// Null unless it is divided, or some cluster still runs a revision that was.
const Divisible* DivisionOf(const Entry& entry, const History& history) {
  return entry.directives.preferences || !history.shares.empty() ? FindDivisible(entry.key.resource)
                                                                 : nullptr;
}

void BeginRevision(History& history, Soak& soak, const Entry& entry, const api::Json& object,
                   const EditionLookup& edition_of) {
  const api::Revision previous = std::exchange(history.revision, entry.plain.edition->revision);
  history.content = entry.content;
  if (!history.home.empty()) history.earlier_homes[std::to_string(previous)] = history.home;
  const EditionPtr edition =
      previous != 0 && !entry.directives.rollout.waves.empty() ? edition_of(previous) : nullptr;
  const api::Json before = edition ? edition->object->Parse() : api::Json();
  if (!edition || !IsUnstagedEdit(entry.key.resource, before, object)) {
    history.wave = 0;
    soak = {};
    return;
  }
  // The rollout goes on from where it is.
  const api::JsonPath count = {"spec", CountField(entry.key.resource)};
  for (auto& [cluster, runs] : history.runs) {
    if (runs == previous) {
      runs = history.revision;
    } else if (api::IntAt(object, count) != api::IntAt(before, count)) {
      int64_t& raised = history.raised_counts[std::to_string(runs)];
      raised = std::max(raised, *api::IntAt(object, count));
    }
  }
}

// Of the revisions that waiting clusters run.
std::map<api::Revision, Demand> EarlierDemands(const History& history, const Divisible& kind,
                                               const EditionLookup& edition_of) {
  std::map<api::Revision, Demand> demands;
  for (const auto& [cluster, revision] : history.runs) {
    if (kind.resource == kJobs || revision == history.revision || demands.contains(revision)) continue;
    const EditionPtr edition = edition_of(revision);
    if (!edition) continue;
    const api::Json object = edition->object->Parse();
    Demand& demand = demands[revision] =
        ReadDemand(kind, object, ReadDirectives(edition->object->key, object).preferences);
    demand.total = std::max(demand.total, CountOf(history.raised_counts, std::to_string(revision)));
  }
  return demands;
}

void NoteJobRuns(History& history, std::span<const Standing> standings) {
  // One that was withdrawn unfinished may start again.
  std::erase_if(history.jobs, [&](const auto& run) {
    return run.second.outcome.empty() && std::ranges::none_of(standings, [&](const Standing& standing) {
             return standing.cluster->name == run.first;
           });
  });
  for (const Standing& standing : standings) {
    if (!standing.report) continue;
    JobRun& run = history.jobs[standing.cluster->name];
    if (standing.report->finished && run.outcome.empty()) run.outcome = standing.report->status;
  }
}

ReportPtr OutcomeIn(const History& history, std::string_view cluster) {
  const auto run = history.jobs.find(cluster);
  if (run == history.jobs.end() || run->second.outcome.empty()) return nullptr;
  api::Json job;
  api::Ensure(job, {"status"}) = api::ParseJson(run->second.outcome);
  return std::make_shared<const Report>(Judge(kJobs, job));
}

Voice VoiceOf(const History& history, const Standing& standing) {
  return {.cluster = standing.cluster->name,
          .delivered = standing.delivered == history.revision,
          .trouble = standing.trouble,
          .report = standing.report};
}

// Every part of a divided Job counts, also one in a cluster that is paused or no longer selected.
void AddJobParts(const History& history, std::span<const Standing> standings, Chorus& chorus) {
  for (const auto& share : history.shares) {
    if (share.second == 0) continue;
    const auto standing =
        std::ranges::find(standings, share.first, [](const Standing& each) { return each.cluster->name; });
    chorus.voices.push_back(standing != standings.end()
                                ? VoiceOf(history, *standing)
                                : Voice{.cluster = share.first,
                                        .trouble = "it has a part of the Job, and is no longer selected"});
  }
}

}  // namespace

std::string Advance(History& history, Soak& soak, const Entry& entry, const api::Json& object,
                    std::span<const Standing> standings, const EditionLookup& edition_of, base::Instant now) {
  if (history.revision != entry.plain.edition->revision)
    BeginRevision(history, soak, entry, object, edition_of);
  if (!entry.NeedsOrders()) {
    history = {.content = history.content, .revision = history.revision};
    return "";
  }
  // The edit that brought the first rollout annotation is staged like any other.
  if (entry.unplanned && history.runs.empty()) {
    for (const Standing& standing : standings) {
      if (standing.has_copy) history.runs[standing.cluster->name] = entry.unplanned->revision;
    }
  }
  if (entry.key.resource == kJobs) NoteJobRuns(history, standings);

  const Divisible* kind = DivisionOf(entry, history);
  const Demand latest = kind ? ReadDemand(*kind, object, entry.directives.preferences) : Demand();
  std::vector<Standing> staged(standings.begin(), standings.end());
  // A Job or an autoscaler has no copy where its share is zero.
  if (latest.preferences && !kind->second_field.empty()) {
    const selectors::Counts home = HomeShares(history, *kind, latest, standings);
    for (Standing& standing : staged) standing.gets_no_copy = CountOf(home, standing.cluster->name) == 0;
  }
  AdvanceWaves(history, soak, entry.directives.rollout, staged, now);
  std::erase_if(history.raised_counts, [&](const auto& raised) {
    return std::ranges::none_of(history.runs,
                                [&](const auto& run) { return std::to_string(run.second) == raised.first; });
  });
  return kind ? UpdateShares(history, *kind, latest, standings, EarlierDemands(history, *kind, edition_of))
              : "";
}

Orders OrdersOf(const History& history, const Entry& entry, const api::Json& object,
                const EditionLookup& edition_of) {
  const Divisible* kind = DivisionOf(entry, history);
  const bool over = entry.key.resource == kJobs && Judge(kJobs, object).finished;
  Orders orders;
  for (const auto& [cluster, share] : history.shares) {
    if (kind && !SharePatch(history, *kind, cluster)) orders[cluster] = {.share = 0};
  }
  for (const auto& [cluster, revision] : history.runs) {
    const std::optional<std::string> patch = kind ? SharePatch(history, *kind, cluster) : "";
    if (!patch) {
      orders[cluster] = {.share = 0};
      continue;
    }
    Order order{.edition = edition_of(revision),
                .seen = history.jobs.contains(cluster),
                .over = over,
                .outcome = OutcomeIn(history, cluster)};
    order.patch = *patch;
    if (!patch->empty()) order.share = CountOf(history.shares, cluster);
    if (order.edition) orders[cluster] = std::move(order);
  }
  return orders;
}

Chorus ChorusOf(const History& history, const Entry& entry, std::span<const Standing> standings,
                std::string holdup) {
  const Divisible* kind = DivisionOf(entry, history);
  Chorus chorus{.divided = entry.directives.preferences.has_value(), .holdup = std::move(holdup)};
  if (kind && entry.key.resource == kJobs) {
    AddJobParts(history, standings, chorus);
  } else {
    for (const Standing& standing : standings) {
      const std::string& name = standing.cluster->name;
      if (standing.cluster->paused || (kind && !SharePatch(history, *kind, name))) continue;
      chorus.voices.push_back(VoiceOf(history, standing));
      if (chorus.divided && history.shares.contains(name))
        chorus.voices.back().share = CountOf(history.shares, name);
    }
  }
  for (Voice& voice : chorus.voices) {
    if (ReportPtr outcome = OutcomeIn(history, voice.cluster))
      voice = {.cluster = voice.cluster, .delivered = true, .report = std::move(outcome)};
  }
  return chorus;
}

}  // namespace kubefed::sync
