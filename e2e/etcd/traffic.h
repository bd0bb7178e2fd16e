#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "e2e/etcd/history.h"
#include "federation/client/transport.h"

namespace kubefed::e2e {

// Clients that fight over a few ConfigMaps, and watch them, each time at any replica. They record all of it.
class Traffic {
 public:
  Traffic(std::vector<client::Endpoint> replicas, api::Revision from);

  // Waits until that many more writes have been acknowledged.
  void AwaitWrites(size_t count);
  // Ends the writes, and then the watches when they have reached the last. The history has no log yet.
  History Finish();

 private:
  void Work(const std::stop_token& stop, size_t client);
  void Watch(const std::stop_token& stop, size_t first_replica, api::Revision from);

  std::vector<client::Endpoint> replicas_;
  std::mutex mutex_;
  History history_;
  std::atomic<size_t> writes_ = 0;
  std::atomic<api::Revision> newest_ = 0;
  std::vector<std::jthread> watchers_;
  std::vector<std::jthread> workers_;
};

// Of an object or a list.
[[nodiscard]] api::Revision RevisionOf(const api::Json& object);

}  // namespace kubefed::e2e
