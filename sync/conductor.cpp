#include "sync/conductor.h"

#include <algorithm>

#include "federation/base/log.h"
#include "federation/registry/writer.h"
#include "sync/hooks.h"
#include "sync/kind_rules.h"
#include "sync/revision_keeper.h"
#include "sync/revisions.h"
#include "sync/unstaged_edits.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostPassesAtOnce = 64;
// News waits this long for more, which bounds an object's status writes.
constexpr base::Duration kGathering = 300ms;

bool Concerns(const Entry& entry) {
  return entry.object && !entry.directives.local && (entry.NeedsOrders() || HasStatus(entry.key.resource));
}

}  // namespace

Conductor::Conductor(registry::Registry& registry, base::Scheduler& scheduler, const Catalog& catalog,
                     Lanes& lanes)
    : registry_(registry),
      scheduler_(scheduler),
      catalog_(catalog),
      lanes_(lanes),
      archive_(registry),
      work_arrived_(scheduler) {
  loops_.Spawn(Dispatch());
  loops_.Spawn(WatchOutages());
}

void Conductor::Load(const EntryPtr& entry) {
  for (const auto& [uid, grave] : entry->graves) {
    if (archive_.Read(uid).revision != 0) deleted_.emplace(entry->id, uid);
  }
  History history = entry->object ? archive_.Read(entry->object->uid) : History();
  if (!Concerns(*entry) && history.revision == 0 && !deleted_.contains(entry->id)) return;
  Score& score = scores_[entry->id] = {
      .entry = entry, .uid = entry->object ? entry->object->uid : "", .history = std::move(history)};
  queue_.Push(entry->id);
  work_arrived_.Notify();
  if (score.history.revision == 0) return;
  // Status has moved the object's own revision since. After a restore, that must not pass for an edit.
  if (score.history.content == entry->content) entry->plain.edition->revision = score.history.revision;
  if (entry->NeedsOrders()) GiveOrders(score, entry->object->Parse());
}

void Conductor::Edited(const EntryPtr& entry) {
  if (!Concerns(*entry) && !scores_.contains(entry->id)) return;
  scores_.try_emplace(entry->id, Score{.entry = entry});
  // With no orders to give, let the members answer first.
  if (entry->object && !entry->NeedsOrders() && !RevisionsOf(entry->key)) return Heard(*entry);
  queue_.Push(entry->id);
  work_arrived_.Notify();
}

void Conductor::Deleted(const Entry& entry, std::string uid) {
  if (scores_.contains(entry.id)) deleted_.emplace(entry.id, std::move(uid));
}

void Conductor::Heard(const Entry& entry) {
  if (scores_.contains(entry.id) && queue_.PushBy(entry.id, scheduler_.Now() + kGathering))
    work_arrived_.Notify();
}

void Conductor::FleetChanged() {
  fleet_changed_ = true;
  work_arrived_.Notify();
}

std::vector<Standing> Conductor::StandingsOf(const Entry& entry) const {
  std::vector<Standing> standings;
  for (const auto& [name, lane] : lanes_) {
    if (Place(entry.GetBounds(), lane.Cluster()) != Verdict::kSelected) continue;
    standings.push_back(lane.StandingOf(entry));
    standings.back().failed_over = outages_.HasFailedOver(name);
  }
  return standings;
}

base::Task<> Conductor::Dispatch() {
  for (;;) {
    const std::optional<base::Instant> due = queue_.NextDue();
    if (due && queue_.Taken() < kMostPassesAtOnce) {
      co_await work_arrived_.WaitFor(std::chrono::ceil<base::Duration>(*due - scheduler_.Now()));
    } else {
      co_await work_arrived_.Wait();
    }
    if (std::exchange(fleet_changed_, false)) {
      for (const auto& [id, score] : scores_) queue_.PushBy(id, scheduler_.Now() + kGathering);
    }
    while (queue_.Taken() < kMostPassesAtOnce) {
      const std::optional<uint64_t> id = queue_.Take(scheduler_.Now());
      if (!id) break;
      passes_.Spawn(Work(scores_.at(*id)));
      // A pass reads every lane, so let requests in between.
      co_await scheduler_.Sleep(0s);
    }
  }
}

base::Task<> Conductor::Work(Score& score) {
  const EntryPtr entry = score.entry;
  const EditionPtr edition = entry->plain.edition;
  score.due.reset();
  try {
    co_await Conduct(score);
    score.failures = 0;
  } catch (const api::StatusError& error) {
    if (score.failures == 0)
      base::LogError("cannot update {}/{}: {}", entry->key.resource, entry->key.name, error.what());
    score.due = scheduler_.Now() + scheduler_.Backoff(++score.failures, 500ms, 1min);
  }
  observers_.Notify(entry->key);
  if (queue_.Finish(entry->id)) {
    queue_.Delay(entry->id, scheduler_.Now() + (edition == entry->plain.edition ? kGathering : 0s));
  } else if (score.due) {
    queue_.Delay(entry->id, *score.due);
  } else if (!Concerns(*entry)) {
    scores_.erase(entry->id);
  }
  work_arrived_.Notify();
}

base::Task<> Conductor::Conduct(Score& score) {
  const Entry& entry = *score.entry;
  for (auto deleted = deleted_.find(entry.id); deleted != deleted_.end(); deleted = deleted_.find(entry.id)) {
    co_await DropRevisions(registry_, catalog_, entry.key, deleted->second);
    co_await archive_.Drop(deleted->second);
    deleted_.erase(deleted);
  }
  if (entry.object && !Concerns(entry)) co_await archive_.Drop(entry.object->uid);
  if (!Concerns(entry) || entry.awaits_copies) co_return;
  // One that was once sent must not go on showing its copies' last status.
  if (IsHubOnly(entry.GetBounds()) && score.history.revision == 0) co_return;

  const api::ObjectPtr stored = entry.object;
  if (score.uid != stored->uid) score = {.entry = score.entry, .uid = stored->uid};
  if (lanes_.empty() && score.history.revision == 0) co_return;
  api::Json object = stored->Parse();
  const std::vector<Standing> standings = StandingsOf(entry);
  History history = score.history;
  const std::string holdup =
      Advance(history, score.soak, entry, object, standings,
              std::bind_front(&Conductor::EditionOf, this, std::ref(score)), scheduler_.Now());
  if (score.soak.ends) score.due = score.soak.ends;

  // A lane that has only just started knows nothing yet, which is not to say that its member is silent.
  const bool listening = std::ranges::any_of(standings, &Standing::listing);
  const api::KindPtr kind = registry_.FindKind(stored->api_version, stored->key.resource);
  const bool orders_change =
      entry.NeedsOrders() && (history.runs != score.history.runs || history.shares != score.history.shares);
  api::Json status;
  if (kind && kind->has_status && HasStatus(stored->key.resource) && !listening && !orders_change) {
    status = CombineStatus(stored->key.resource, object, ChorusOf(history, entry, standings, holdup),
                           base::FormatTime(scheduler_.Today()));
  }
  if (orders_change) score.due = scheduler_.Now() + kGathering;

  const bool recorded =
      entry.NeedsOrders() || score.history.revision != 0 || !status.is_null() || RevisionsOf(stored->key);
  if (!recorded) co_return;
  if (history != score.history) co_await archive_.Write(stored->uid, history, EditionsToKeep(score, history));
  score.history = std::move(history);
  if (!entry.object || entry.object->uid != stored->uid) co_return;
  score.entry->shortfall = holdup;
  if (!status.is_null()) api::Ensure(object, {"status"}) = status;
  if (entry.NeedsOrders() && entry.plain.edition->revision == score.history.revision)
    GiveOrders(score, object);
  if (stored->key.resource == kJobs) co_await RecordHookRuns(registry_, catalog_, object, score.history);
  co_await KeepRevisions(registry_, catalog_, stored->key, object);
  if (!status.is_null()) co_await WriteStatus(stored, std::move(status));
  if (stored->key.resource == kJobs) co_await ExpireJob(score, object);
}

EditionPtr Conductor::EditionOf(Score& score, api::Revision revision) {
  const Entry& entry = *score.entry;
  EditionPtr& edition = score.editions[revision];
  for (const EditionPtr& at_hand : {entry.plain.edition, entry.unplanned}) {
    if (at_hand && at_hand->revision == revision) edition = at_hand;
  }
  if (!edition) edition = archive_.ReadEdition(*entry.object, revision);
  if (edition && edition != entry.plain.edition) edition = WithUnstagedEdits(edition, entry, score.history);
  return edition;
}

// The present one too: when the next edit comes, it is what the later waves go on running.
std::vector<EditionPtr> Conductor::EditionsToKeep(Score& score, const History& history) {
  std::map<api::Revision, EditionPtr> needed;
  for (const auto& [cluster, revision] : history.runs) {
    if (EditionPtr edition = EditionOf(score, revision)) needed[revision] = std::move(edition);
  }
  score.editions = needed;
  std::vector<EditionPtr> kept;
  if (score.entry->directives.rollout.waves.empty()) return kept;
  kept.reserve(needed.size());
  for (auto& [revision, edition] : needed) kept.push_back(std::move(edition));
  return kept;
}

void Conductor::GiveOrders(Score& score, const api::Json& object) {
  Entry& entry = *score.entry;
  const Orders before = std::exchange(
      entry.orders,
      OrdersOf(score.history, entry, object, std::bind_front(&Conductor::EditionOf, this, std::ref(score))));
  entry.unplanned = nullptr;
  entry.holdup = score.soak.holdup;
  for (const auto& [name, order] : entry.orders) {
    const auto old = before.find(name);
    const auto lane = lanes_.find(name);
    if (lane != lanes_.end() && (old == before.end() || !old->second.AsksTheSameAs(order)))
      lane->second.Touch(score.entry);
  }
}

base::Task<> Conductor::WriteStatus(api::ObjectPtr object, api::Json status) {
  const auto set = [&](api::Json& stored) {
    // An edit since then has asked for another pass, and has no history stored yet.
    if (api::StringAt(stored, {"metadata", "resourceVersion"}) == std::to_string(object->revision))
      api::Ensure(stored, {"status"}) = status;
  };
  co_await registry_.Edit(object->key, set);
}

// Members never get the time to live, so the hub honours it.
base::Task<> Conductor::ExpireJob(Score& score, const api::Json& job) {
  const std::optional<int64_t> seconds = api::IntAt(job, {"spec", "ttlSecondsAfterFinished"});
  // It may have been deleted while its status was being written.
  if (!seconds || !score.entry->object || !Judge(kJobs, job).finished) co_return;
  const api::Json& ending = api::ArrayAt(job, {"status", "conditions"}).back();
  const base::WallTime finished =
      base::ParseTime(api::StringAt(ending, {"lastTransitionTime"})).value_or(scheduler_.Today());
  const std::chrono::seconds left = finished + std::chrono::seconds(*seconds) - scheduler_.Today();
  // A failure in one cluster ends the hub's Job, but must not cut the others short.
  const bool running = std::ranges::any_of(StandingsOf(*score.entry), [](const Standing& standing) {
    return standing.report && !standing.report->finished;
  });
  if (left > 0s) score.due = scheduler_.Now() + left;
  if (left > 0s || running) co_return;
  registry::Deletion deletion{.key = score.entry->key, .uid = score.uid};
  co_await registry_.Writes().Delete(std::move(deletion));
}

base::Task<> Conductor::WatchOutages() {
  for (;;) {
    co_await scheduler_.Sleep(1s);
    std::vector<Outages::Sighting> sightings;
    sightings.reserve(lanes_.size());
    for (const auto& [name, lane] : lanes_)
      sightings.push_back({.cluster = name, .up = lane.IsUp(), .grace = FailoverGrace(lane.Cluster())});
    if (outages_.Update(sightings, scheduler_.Now())) FleetChanged();
  }
}

}  // namespace kubefed::sync
