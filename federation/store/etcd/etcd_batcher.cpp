#include "federation/store/etcd/etcd_batcher.h"

#include <algorithm>
#include <set>

#include "federation/store/etcd/etcd_layout.h"

namespace kubefed::store {
namespace {

constexpr size_t kBatchBytes = size_t{512} * 1024;
// Each may take two comparisons, and the epoch takes one.
constexpr size_t kBatchExpectations = (client::Etcd::kMaxOperations - 1) / 2;

// Only a value has room to say which revision is its own.
bool MayShare(const Transaction& transaction) {
  return !transaction.leader_only && !transaction.expect.empty() && transaction.writes.size() == 1 &&
         transaction.writes.front().value;
}

}  // namespace

EtcdBatcher::EtcdBatcher(base::Clock& clock, Send send)
    : send_(std::move(send)), work_(clock), running_(Run()) {}

base::Task<std::optional<Revision>> EtcdBatcher::Commit(Transaction transaction) {
  for (Entry& entry : transaction.writes) entry.revision = 0;
  if (!MayShare(transaction)) co_return co_await send_(std::move(transaction));
  const auto shared = std::make_shared<Transaction>(std::move(transaction));
  base::Completion<Verdict> decided;
  waiting_.push_back({shared, decided.Callback()});
  work_.Notify();
  const Verdict verdict = co_await decided;
  if (verdict.failure) std::rethrow_exception(verdict.failure);
  if (verdict.go_alone) co_return co_await send_(std::move(*shared));
  co_return verdict.revision;
}

base::Task<> EtcdBatcher::Run() {
  for (;;) {
    co_await work_.Wait();
    while (!waiting_.empty()) co_await SendBatch(TakeBatch());
  }
}

std::vector<EtcdBatcher::Waiter> EtcdBatcher::TakeBatch() {
  std::vector<Waiter> batch;
  std::set<std::string_view> written;
  size_t bytes = 0;
  size_t expectations = 0;
  while (!waiting_.empty() && std::ssize(batch) < kRevisionsPerEtcdRevision) {
    const Transaction& next = *waiting_.front().transaction;
    const Entry& write = next.writes.front();
    bytes += write.value->size();
    expectations += next.expect.size();
    if (!batch.empty() && (bytes > kBatchBytes || expectations > kBatchExpectations)) break;
    Waiter waiter = std::move(waiting_.front());
    waiting_.pop_front();
    // etcd checks all expectations before it makes any write.
    const auto is_written = [&](const Expectation& expected) { return written.contains(expected.key); };
    if (std::ranges::any_of(next.expect, is_written) || !written.insert(write.key).second) {
      waiter.resume({.go_alone = true});
    } else {
      batch.push_back(std::move(waiter));
    }
  }
  return batch;
}

base::Task<> EtcdBatcher::SendBatch(std::vector<Waiter> batch) {
  Transaction all;
  // Creates in one namespace all expect it.
  std::set<std::pair<std::string_view, Revision>> expected;
  const Revision first_offset = 1 - std::ssize(batch);
  for (Revision offset = first_offset; const Waiter& waiter : batch) {
    for (const Expectation& one : waiter.transaction->expect) {
      if (expected.emplace(one.key, one.revision).second) all.expect.push_back(one);
    }
    all.writes.emplace_back(waiter.transaction->writes.front()).revision = offset++;
  }
  Verdict verdict;
  try {
    verdict.revision = co_await send_(std::move(all));
    verdict.go_alone = !verdict.revision && batch.size() > 1;
  } catch (const std::exception&) {
    verdict.failure = std::current_exception();
  }
  if (verdict.revision) *verdict.revision += first_offset;
  for (const Waiter& waiter : batch) {
    waiter.resume(verdict);
    if (verdict.revision) ++*verdict.revision;
  }
}

}  // namespace kubefed::store
