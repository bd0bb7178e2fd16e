#pragma once

#include <filesystem>
#include <memory>

#include "federation/base/event_loop.h"
#include "federation/store/store.h"

namespace kubefed::store {

// The store in one SQLite file, which CreateStore made. A thread of its own writes whatever has queued up
// with one sync to disk. The loop must outlive it.
class SqliteStore final : public Store {
 public:
  // Throws if the file is missing or is no store, or if another SqliteStore, in any process, has it.
  SqliteStore(base::EventLoop& loop, const std::filesystem::path& file);
  ~SqliteStore() override;

  base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) override;
  base::Task<std::optional<Revision>> Commit(Transaction transaction) override;

 private:
  class Writer;
  std::shared_ptr<Writer> writer_;
};

}  // namespace kubefed::store
