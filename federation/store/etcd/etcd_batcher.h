#pragma once

#include <deque>

#include "federation/base/clock.h"
#include "federation/store/store.h"

namespace kubefed::store {

// A request costs etcd's gateway more than a small write does, so creates and updates that wait at the same
// time go to it as one transaction. Each still gets a revision of its own. If the whole is refused, each goes
// alone.
class EtcdBatcher {
 public:
  // As Store::Commit, but each write gets the transaction's revision plus its own `revision`, which is not
  // above zero.
  using Send = std::function<base::Task<std::optional<Revision>>(Transaction)>;

  EtcdBatcher(base::Clock& clock, Send send);

  // As Store::Commit.
  base::Task<std::optional<Revision>> Commit(Transaction transaction);

 private:
  struct Verdict {
    bool go_alone = false;
    std::optional<Revision> revision;
    std::exception_ptr failure;
  };
  struct Waiter {
    std::shared_ptr<const Transaction> transaction;
    std::function<void(Verdict)> resume;
  };

  base::Task<> Run();
  std::vector<Waiter> TakeBatch();
  base::Task<> SendBatch(std::vector<Waiter> batch);

  Send send_;
  std::deque<Waiter> waiting_;
  base::Signal work_;
  base::Task<> running_;
};

}  // namespace kubefed::store
