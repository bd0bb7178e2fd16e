#include "sync/controllers/tombstone_collector.h"

#include <algorithm>

#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// A create whose reply never came may still land. kube-apiserver gives up on a request after a minute, so a
// member that has been watched for twice that long has no such create left.
constexpr base::Duration kGrace = 2min;

}  // namespace

TombstoneCollector::TombstoneCollector(registry::Registry& registry, base::Clock& clock,
                                       DesiredState& desired_state, const MemberSyncers& syncers)
    : registry_(registry), clock_(clock), desired_state_(desired_state), syncers_(syncers) {
  running_.Spawn(CollectTombstones());
}

void TombstoneCollector::OnObjectChanged(const DesiredObjectPtr& desired) {
  if (!desired->tombstones.empty()) with_tombstones_.try_emplace(desired->id, desired);
}

base::Task<> TombstoneCollector::CollectTombstones() {
  for (;;) {
    co_await clock_.Sleep(20s);
    if (clock_.Now() < registry_.TombstonesKeptUntil()) continue;
    const base::Instant since = clock_.Now() - kGrace;
    std::vector<registry::Tombstone> unneeded;
    std::erase_if(with_tombstones_, [](const auto& item) { return item.second->tombstones.empty(); });
    for (const auto& item : with_tombstones_) {
      const DesiredObject& desired = *item.second;
      for (const auto& by_uid : desired.tombstones) {
        const TrackedTombstone& tracked = by_uid.second;
        const auto clean = [&](const auto& syncer) {
          return syncer.second.IsCleanOf(desired, tracked, since);
        };
        if (tracked.since <= since && std::ranges::all_of(syncers_, clean))
          unneeded.push_back(tracked.tombstone);
      }
    }
    if (!unneeded.empty()) co_await Forget(std::move(unneeded));
  }
}

base::Task<> TombstoneCollector::Forget(std::vector<registry::Tombstone> tombstones) {
  try {
    co_await registry_.Forget(tombstones);
    for (const registry::Tombstone& tombstone : tombstones) desired_state_.RemoveTombstone(tombstone);
  } catch (const api::StatusError& error) {
    base::LogError("cannot drop old tombstones: {}", error.what());
  }
}

}  // namespace kubefed::sync
