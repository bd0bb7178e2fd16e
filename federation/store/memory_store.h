#pragma once

#include <map>

#include "federation/base/scheduler.h"
#include "federation/store/store.h"

namespace kubefed::store {

// Keeps nothing on disk: for tests, the simulation and light members. Opening it again is a restart.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(base::Scheduler& scheduler) : scheduler_(scheduler) {}

  base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) override;
  base::Task<std::optional<Revision>> Commit(Transaction transaction) override;

 private:
  base::Scheduler& scheduler_;
  std::map<std::string, Entry> entries_;
  Revision revision_ = 1;
  Watcher watcher_;
};

}  // namespace kubefed::store
