#include "federation/store/memory_store.h"

namespace kubefed::store {

base::Task<Revision> MemoryStore::Open(std::function<void(Entry)> load, Watcher watcher) {
  for (const auto& [key, entry] : entries_) load(entry);
  watcher_ = std::move(watcher);
  co_return revision_;
}

base::Task<std::optional<Revision>> MemoryStore::Commit(Transaction transaction) {
  co_await clock_.Sleep(base::Duration::zero());
  for (const Expectation& expected : transaction.expect) {
    const auto found = entries_.find(expected.key);
    if ((found == entries_.end() ? 0 : found->second.revision) != expected.revision) co_return std::nullopt;
  }
  const Revision revision = ++revision_;
  for (Entry& entry : transaction.writes) {
    entry.revision = revision;
    if (entry.value) {
      entries_[entry.key] = entry;
    } else {
      entries_.erase(entry.key);
    }
  }
  watcher_(revision, std::move(transaction.writes));
  co_return revision;
}

}  // namespace kubefed::store
