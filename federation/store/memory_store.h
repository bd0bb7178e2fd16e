#pragma once

#include <map>

#include "federation/base/clock.h"
#include "federation/store/store.h"

namespace kubefed::store {

// Keeps nothing on disk: for tests, the simulation and light members. Opening it again is a restart.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(base::Clock& clock) : clock_(clock) {}

  // A copy of another store's entries, with the counter moved on as a restore moves it.
  MemoryStore(const MemoryStore& other, Revision at_least)
      : clock_(other.clock_), entries_(other.entries_), revision_(std::max(other.revision_, at_least)) {}

  base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) override;
  base::Task<std::optional<Revision>> Commit(Transaction transaction) override;

 private:
  base::Clock& clock_;
  std::map<std::string, Entry> entries_;
  Revision revision_ = 1;
  Watcher watcher_;
};

}  // namespace kubefed::store
