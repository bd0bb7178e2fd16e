#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/schema/object.h"
#include "federation/base/task.h"

namespace kubefed::store {

using api::Revision;

struct Entry {
  std::string key;
  std::optional<std::string> value;  // None: deleted.
  Revision revision = 0;             // Of its last change. Commit ignores it.
};

// Holds if the key was last changed at this revision. Zero: if it is absent.
struct Expectation {
  std::string key;
  Revision revision = 0;
};

// All of its writes happen, at one new revision, or none does.
struct Transaction {
  std::vector<Expectation> expect;
  std::vector<Entry> writes;
  // Where replicas share the store, it is refused unless this one is their leader when it is applied.
  bool leader_only = false;
};

// Given the writes of each transaction, in order, once they are durable.
using Watcher = std::function<void(Revision, std::vector<Entry>)>;

// A revisioned key-value store, shaped like etcd. Its user keeps what it needs in memory.
class Store {
 public:
  virtual ~Store() = default;

  // Passes every entry to `load`, returns the current revision, and sends all later changes to `watcher`.
  // Throws if the store is damaged or cannot be decrypted.
  virtual base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) = 0;

  // Returns the new revision, or none if an expectation failed. By then the watcher has seen this
  // transaction, or the one that it lost to. Always suspends. Throws StatusError if it cannot write.
  // A cancelled one may still happen, and then the watcher sees it. Of those under way at once, only
  // single writes of the same key with no expectation are sure to happen in the order of the calls.
  virtual base::Task<std::optional<Revision>> Commit(Transaction transaction) = 0;
};

}  // namespace kubefed::store
