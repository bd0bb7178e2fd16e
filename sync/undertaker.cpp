#include "sync/undertaker.h"

#include <algorithm>

#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// A create whose reply never came may still land. kube-apiserver gives up on a request after a minute, so a
// member that has been watched for twice that long has no such create left.
constexpr base::Duration kGrace = 2min;

}  // namespace

Undertaker::Undertaker(registry::Registry& registry, base::Scheduler& scheduler, Catalog& catalog,
                       const Lanes& lanes)
    : registry_(registry),
      scheduler_(scheduler),
      catalog_(catalog),
      lanes_(lanes),
      deletion_began_(scheduler) {
  running_.Spawn(FinishForegroundDeletions());
  running_.Spawn(CollectTombstones());
}

void Undertaker::Notice(const EntryPtr& entry) {
  if (!entry->graves.empty()) buried_.try_emplace(entry->id, entry);
  if (!entry->awaits_copies) {
    awaiting_copies_.erase(entry->id);
    return;
  }
  awaiting_copies_.try_emplace(entry->id, entry);
  deletion_began_.Notify();
}

base::Task<> Undertaker::FinishForegroundDeletions() {
  for (;;) {
    if (awaiting_copies_.empty()) co_await deletion_began_.Wait();
    co_await scheduler_.Sleep(50ms);
    std::vector<base::Task<>> edits;
    for (const auto& item : awaiting_copies_) {
      const Entry& entry = *item.second;
      const auto removing = [&](const auto& lane) { return lane.second.IsRemoving(entry); };
      if (std::ranges::none_of(lanes_, removing)) edits.push_back(RemoveFinalizer(entry.object));
    }
    for (base::Task<>& edit : edits) co_await edit;
  }
}

base::Task<> Undertaker::RemoveFinalizer(api::ObjectPtr object) {
  const auto remove = [&](api::Json& stored) {
    if (api::StringAt(stored, {"metadata", "uid"}) != object->uid) return;
    api::JsonArray finalizers = api::ArrayAt(stored, {"metadata", "finalizers"});
    finalizers.erase(std::remove(finalizers.begin(), finalizers.end(), api::Json("foregroundDeletion")),
                     finalizers.end());
    api::Ensure(stored, {"metadata", "finalizers"}) = finalizers;
  };
  try {
    co_await registry_.Edit(object->key, remove);
    co_return;
  } catch (const api::StatusError& error) {
    base::LogError("cannot finish deleting {}/{}: {}", object->key.resource, object->key.name, error.what());
  }
  co_await scheduler_.Sleep(5s);
}

base::Task<> Undertaker::CollectTombstones() {
  for (;;) {
    co_await scheduler_.Sleep(20s);
    if (scheduler_.Now() < registry_.TombstonesKeptUntil()) continue;
    const base::Instant since = scheduler_.Now() - kGrace;
    std::vector<registry::Tombstone> unneeded;
    std::erase_if(buried_, [](const auto& item) { return item.second->graves.empty(); });
    for (const auto& item : buried_) {
      const Entry& entry = *item.second;
      for (const auto& by_uid : entry.graves) {
        const Grave& grave = by_uid.second;
        const auto clean = [&](const auto& lane) { return lane.second.IsCleanOf(entry, grave, since); };
        if (grave.since <= since && std::ranges::all_of(lanes_, clean)) unneeded.push_back(grave.tombstone);
      }
    }
    if (!unneeded.empty()) co_await Forget(std::move(unneeded));
  }
}

base::Task<> Undertaker::Forget(std::vector<registry::Tombstone> tombstones) {
  try {
    co_await registry_.Forget(tombstones);
    for (const registry::Tombstone& tombstone : tombstones) catalog_.Unbury(tombstone);
  } catch (const api::StatusError& error) {
    base::LogError("cannot drop old tombstones: {}", error.what());
  }
}

}  // namespace kubefed::sync
