#include "federation/store/sqlite_store.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "federation/api/json/status.h"
#include "federation/base/log.h"
#include "federation/store/database.h"

namespace kubefed::store {
namespace {

struct Outcome {
  std::optional<Revision> revision;
  std::optional<std::string> failure;
};

// Transactions that share one sync to disk, and so one fate if the disk fails.
struct Batch {
  std::vector<Transaction> transactions;
  std::vector<std::optional<Revision>> revisions;
  std::optional<std::string> failure;
};

}  // namespace

class SqliteStore::Writer : public std::enable_shared_from_this<Writer> {
 public:
  Writer(base::EventLoop& loop, const std::filesystem::path& file)
      : loop_(loop), lock_(file), database_(file) {}

  Revision Open(const std::function<void(Entry)>& load, Watcher watcher) {
    if (thread_.joinable()) throw std::logic_error("the store is already open");
    const Revision revision = database_.Load(load);
    watcher_ = std::move(watcher);
    thread_ = std::thread([this] { WriteUntilClosed(); });
    return revision;
  }

  void Enqueue(Transaction transaction, std::function<void(Outcome)> done) {
    waiting_.push_back(std::move(done));
    {
      const std::lock_guard guard(mutex_);
      queue_.push_back(std::move(transaction));
    }
    changed_.notify_one();
  }

  // What is still queued was never acknowledged, and is dropped.
  void Close() {
    {
      const std::lock_guard guard(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

 private:
  // All that has queued up, as soon as there is any: a lone write waits for no timer. Empty once closed.
  std::vector<Transaction> TakeQueue() {
    std::unique_lock guard(mutex_);
    changed_.wait(guard, [this] { return closed_ || !queue_.empty(); });
    if (closed_) return {};
    return std::exchange(queue_, {});
  }

  bool IsIdleFor(std::chrono::seconds time) {
    std::unique_lock guard(mutex_);
    return !changed_.wait_for(guard, time, [this] { return closed_ || !queue_.empty(); });
  }

  void WriteUntilClosed() {
    for (;;) {
      Batch batch{.transactions = TakeQueue()};
      if (batch.transactions.empty()) return;
      try {
        batch.revisions = database_.Apply(batch.transactions);
      } catch (const std::exception& error) {
        batch.failure = error.what();
      }
      loop_.Post([weak = weak_from_this(), batch = std::move(batch)]() mutable {
        if (const auto self = weak.lock()) self->Announce(batch);
      });
      database_.Tidy();
      if (IsIdleFor(std::chrono::seconds(2))) database_.ShrinkIfMostlyFree();
    }
  }

  void Announce(Batch& batch) {
    if (batch.failure && !failing_) base::LogError("the store refuses writes: {}", *batch.failure);
    if (!batch.failure && failing_) base::LogInfo("the store takes writes again");
    failing_ = batch.failure.has_value();
    // A caller that hears its answer may close the store.
    for (size_t i = 0; i < batch.transactions.size() && !closed_; ++i) {
      const auto done = std::move(waiting_.front());
      waiting_.pop_front();
      const Outcome outcome{batch.failure ? std::nullopt : batch.revisions[i], batch.failure};
      if (outcome.revision) {
        std::vector<Entry>& writes = batch.transactions[i].writes;
        for (Entry& entry : writes) entry.revision = *outcome.revision;
        watcher_(*outcome.revision, std::move(writes));
      }
      done(outcome);
    }
  }

  base::EventLoop& loop_;
  WriteLock lock_;
  Database database_;  // The thread's, once that runs.
  std::thread thread_;

  // The loop's alone. `waiting_` has one callback for each unanswered transaction, in their order.
  Watcher watcher_;
  std::deque<std::function<void(Outcome)>> waiting_;
  bool failing_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Transaction> queue_;
  bool closed_ = false;
};

SqliteStore::SqliteStore(base::EventLoop& loop, const std::filesystem::path& file)
    : writer_(std::make_shared<Writer>(loop, file)) {}

SqliteStore::~SqliteStore() { writer_->Close(); }

base::Task<Revision> SqliteStore::Open(std::function<void(Entry)> load, Watcher watcher) {
  co_return writer_->Open(load, std::move(watcher));
}

base::Task<std::optional<Revision>> SqliteStore::Commit(Transaction transaction) {
  base::Completion<Outcome> written;
  writer_->Enqueue(std::move(transaction), written.Callback());
  const Outcome outcome = co_await written;
  if (outcome.failure)
    throw api::Failure(507, "InsufficientStorage", "the hub cannot write to its store: " + *outcome.failure);
  co_return outcome.revision;
}

}  // namespace kubefed::store
