#include "sync/census.h"

#include "sync/pacer.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

api::CopyCounts Tally::Named() const {
  api::CopyCounts named;
  for (size_t state = 0; state < kStates; ++state) {
    if (counts[state] > 0) named.emplace(api::EnumName(static_cast<api::CopyState>(state)), counts[state]);
  }
  return named;
}

base::Task<CensusPtr> Surveyor::Latest() {
  base::Scheduler& scheduler = fleet_.scheduler;
  const base::Instant asked = scheduler.Now();
  forgetting_ = ForgetWhenUnused();
  const bool begins = survey_.Done() && (!latest_ || asked >= next_allowed_);
  if (begins) survey_ = Survey();
  while (!survey_.Done() && (!latest_ || (begins && scheduler.Now() < asked + 100ms)))
    co_await scheduler.Sleep(2ms);
  if (survey_.Done()) survey_.Get();
  co_return latest_;
}

base::Task<> Surveyor::Survey() {
  Pacer pacer(fleet_.scheduler);
  auto census = std::make_shared<Census>();
  census->taken = fleet_.scheduler.Now();
  for (const auto& [name, lane] : lanes_) census->clusters.push_back(name);
  std::vector<EntryPtr> entries = fleet_.catalog.All();
  std::erase_if(entries, [](const EntryPtr& entry) { return entry->directives.local; });
  // These may be waiting, for a wave or a source, where a lane holds nothing of them.
  std::vector<EntryPtr> waiting;
  std::ranges::copy_if(entries, std::back_inserter(waiting), [](const EntryPtr& entry) {
    return entry->NeedsOrders() || !entry->directives.source.empty();
  });
  std::unordered_map<uint64_t, std::vector<Census::Cell>> cells;

  for (uint32_t cluster = 0; cluster < census->clusters.size(); ++cluster) {
    co_await pacer.Breathe();
    const auto found = lanes_.find(census->clusters[cluster]);
    if (found == lanes_.end()) continue;
    const Lane& lane = found->second;
    const auto note = [&](const Entry& entry) {
      const api::CopyState state = StatusOf(lane, entry).state;
      if (state != api::CopyState::kNotSelected)
        cells[entry.id].push_back({cluster, static_cast<uint32_t>(state)});
    };
    // So the cost follows the copies that there are, and not clusters times objects.
    if (lane.HoldingsAreWhole()) {
      for (const auto& [id, copy] : lane.Holdings().Copies()) note(*copy.entry);
      for (const EntryPtr& entry : waiting) {
        if (!lane.Holdings().Find(entry->id)) note(*entry);
      }
    } else {
      for (const EntryPtr& entry : entries) note(*entry);
    }
  }
  for (const EntryPtr& entry : entries) {
    std::vector<Census::Cell>& own = cells[entry->id];
    if (!own.empty() || (entry->object && !IsHubOnly(entry->GetBounds())))
      census->rows.push_back({entry->key, std::move(own)});
    co_await pacer.Breathe();
  }
  latest_ = std::move(census);
  // What is as cheap as a request need not be rationed.
  const base::Duration cost = pacer.Worked();
  next_allowed_ = fleet_.scheduler.Now() + (cost < 1ms ? 0ms : 9 * cost);
}

base::Task<> Surveyor::ForgetWhenUnused() {
  co_await fleet_.scheduler.Sleep(1min);
  latest_.reset();
}

}  // namespace kubefed::sync
