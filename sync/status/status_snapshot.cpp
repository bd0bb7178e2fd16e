#include "sync/status/status_snapshot.h"

#include "sync/status/pacer.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

api::CopyCounts StateCounts::Named() const {
  api::CopyCounts named;
  for (size_t state = 0; state < kStates; ++state) {
    if (counts[state] > 0) named.emplace(api::EnumName(static_cast<api::CopyState>(state)), counts[state]);
  }
  return named;
}

base::Task<StatusSnapshotPtr> StatusSnapshotter::Latest() {
  base::Clock& clock = fleet_.clock;
  const base::Instant asked = clock.Now();
  forgetting_ = ForgetWhenUnused();
  const bool begins = taking_.Done() && (!latest_ || asked >= next_allowed_);
  if (begins) taking_ = TakeSnapshot();
  while (!taking_.Done() && (!latest_ || (begins && clock.Now() < asked + 100ms))) co_await clock.Sleep(2ms);
  if (taking_.Done()) taking_.Get();
  co_return latest_;
}

base::Task<> StatusSnapshotter::TakeSnapshot() {
  Pacer pacer(fleet_.clock);
  auto snapshot = std::make_shared<StatusSnapshot>();
  snapshot->taken = fleet_.clock.Now();
  for (const auto& [name, syncer] : syncers_) snapshot->clusters.push_back(name);
  std::vector<DesiredObjectPtr> desired_objects = fleet_.desired_state.All();
  std::erase_if(desired_objects, [](const DesiredObjectPtr& desired) { return desired->policy.local; });
  // These may be waiting, for a wave or a source, where a syncer holds nothing of them.
  std::vector<DesiredObjectPtr> waiting;
  std::ranges::copy_if(desired_objects, std::back_inserter(waiting), [](const DesiredObjectPtr& desired) {
    return desired->NeedsScheduling() || !desired->policy.source.empty();
  });
  std::unordered_map<uint64_t, std::vector<StatusSnapshot::Cell>> cells;

  for (uint32_t cluster = 0; cluster < snapshot->clusters.size(); ++cluster) {
    co_await pacer.Yield();
    const auto found = syncers_.find(snapshot->clusters[cluster]);
    if (found == syncers_.end()) continue;
    const MemberSyncer& syncer = found->second;
    const auto note = [&](const DesiredObject& desired) {
      const api::CopyState state = StatusOf(syncer, desired).state;
      if (state != api::CopyState::kNotSelected)
        cells[desired.id].push_back({cluster, static_cast<uint32_t>(state)});
    };
    // So the cost follows the copies that there are, and not clusters times objects.
    if (syncer.HasListedAll()) {
      syncer.ForEachCopy(note);
      for (const DesiredObjectPtr& desired : waiting) {
        if (!syncer.SnapshotOf(*desired)) note(*desired);
      }
    } else {
      for (const DesiredObjectPtr& desired : desired_objects) note(*desired);
    }
  }
  for (const DesiredObjectPtr& desired : desired_objects) {
    std::vector<StatusSnapshot::Cell>& own = cells[desired->id];
    if (!own.empty() || (desired->object && !IsHubOnly(desired->GetPolicies())))
      snapshot->rows.push_back({desired->key, std::move(own)});
    co_await pacer.Yield();
  }
  latest_ = std::move(snapshot);
  // What is as cheap as a request need not be rationed.
  const base::Duration cost = pacer.Worked();
  next_allowed_ = fleet_.clock.Now() + (cost < 1ms ? 0ms : 9 * cost);
}

base::Task<> StatusSnapshotter::ForgetWhenUnused() {
  co_await fleet_.clock.Sleep(1min);
  latest_.reset();
}

}  // namespace kubefed::sync
