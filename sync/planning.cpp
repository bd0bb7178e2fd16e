#include "sync/planning.h"

#include <algorithm>

#include "sync/division.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

const Divisible* DivisionOf(const Entry& entry) {
  return entry.directives.preferences ? FindDivisible(entry.key.resource) : nullptr;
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
                    std::span<const Standing> standings, base::Instant now) {
  if (history.revision != entry.plain.edition->revision) {
    history.revision = entry.plain.edition->revision;
    history.content = entry.content;
    history.wave = 0;
    soak = {};
  }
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

  std::string holdup;
  std::vector<Standing> running(standings.begin(), standings.end());
  if (const Divisible* kind = DivisionOf(entry)) {
    holdup = UpdateShares(history, *kind, object, *entry.directives.preferences, standings);
    std::erase_if(running, [&](const Standing& standing) {
      return !SharePatch(history, *kind, standing.cluster->name);
    });
  } else {
    history.home = history.shares = history.second_shares = {};
  }
  AdvanceWaves(history, soak, entry.directives.rollout, running, now);
  return holdup;
}

Orders OrdersOf(const History& history, const Entry& entry, const api::Json& object,
                const std::function<EditionPtr(api::Revision)>& edition_of) {
  const Divisible* kind = DivisionOf(entry);
  const bool over = entry.key.resource == kJobs && Judge(kJobs, object).finished;
  Orders orders;
  for (const auto& [cluster, share] : history.shares) {
    if (kind && !SharePatch(history, *kind, cluster)) orders[cluster] = {.share = 0};
  }
  for (const auto& [cluster, revision] : history.runs) {
    Order order{.edition = edition_of(revision),
                .seen = history.jobs.contains(cluster),
                .over = over,
                .outcome = OutcomeIn(history, cluster)};
    if (kind) {
      order.share = CountOf(history.shares, cluster);
      order.patch = SharePatch(history, *kind, cluster).value_or("");
    }
    if (order.edition) orders[cluster] = std::move(order);
  }
  return orders;
}

Chorus ChorusOf(const History& history, const Entry& entry, std::span<const Standing> standings,
                std::string holdup) {
  const Divisible* kind = DivisionOf(entry);
  Chorus chorus{.divided = kind != nullptr, .holdup = std::move(holdup)};
  if (kind && entry.key.resource == kJobs) {
    AddJobParts(history, standings, chorus);
  } else {
    for (const Standing& standing : standings) {
      const std::string& name = standing.cluster->name;
      if (standing.cluster->paused || (kind && !SharePatch(history, *kind, name))) continue;
      chorus.voices.push_back(VoiceOf(history, standing));
      if (kind) chorus.voices.back().share = CountOf(history.shares, name);
    }
  }
  for (Voice& voice : chorus.voices) {
    if (ReportPtr outcome = OutcomeIn(history, voice.cluster))
      voice = {.cluster = voice.cluster, .delivered = true, .report = std::move(outcome)};
  }
  return chorus;
}

}  // namespace kubefed::sync
