#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/base/clock.h"
#include "federation/client/etcd/etcd_messages.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// How to reach the nodes of one etcd cluster. Certificates and keys are PEM.
struct EtcdAccess {
  std::vector<std::string> servers;  // https:// or http:// URLs; at least one.
  std::string authority;             // Empty: the system's roots.
  std::string certificate;
  std::string key;
};

// A client of etcd's v3 JSON gateway. It stays with one node until that fails, and then moves to the next.
// Failures are thrown as api::StatusError: 503 if no node answered, 410 for a compacted revision, 413 for a
// request that is too large, 507 if etcd is full. Destroy its Tasks first.
class Etcd {
 public:
  static constexpr size_t kMaxOperations = 128;
  static constexpr base::Duration kPatience = std::chrono::seconds(10);

  Etcd(base::Clock& clock, Connector connector, EtcdAccess access);

  // Reads are linearizable, and try each node once, for `timeout`.
  base::Task<EtcdPage> Range(EtcdRange range, base::Duration timeout = kPatience);
  // Visits all keys under the prefix, page by page, as of `revision` or else now, and returns that.
  base::Task<int64_t> Scan(std::string prefix, std::function<void(EtcdEntry)> visit, int64_t revision = 0);

  // Sent once. After a 503 it may have happened, or may yet.
  base::Task<EtcdOutcome> Commit(EtcdTransaction transaction, base::Duration timeout = kPatience);

  // Passes on the changes under the prefix, from `revision` on. A batch holds whole transactions. It ends
  // only by throwing, which it also does when another call finds that its node has failed.
  base::Task<> Watch(std::string prefix, int64_t revision,
                     std::function<void(std::vector<EtcdEntry>)> on_events);

  base::Task<EtcdLease> GrantLease(std::chrono::seconds lifetime, base::Duration timeout = kPatience);
  // False if it has expired.
  base::Task<bool> RenewLease(int64_t lease, base::Duration timeout = kPatience);
  base::Task<> RevokeLease(int64_t lease, base::Duration timeout = kPatience);

  // Drops the history before `revision`, of every key in the cluster.
  base::Task<> Compact(int64_t revision);

 private:
  struct Node;

  [[nodiscard]] std::shared_ptr<Node> Current();
  void Leave(const std::shared_ptr<Node>& node);
  base::Task<api::Json> CallOnce(std::string_view method, std::string body, base::Duration timeout);
  base::Task<api::Json> CallAny(std::string_view method, api::Json message, base::Duration timeout);

  base::Clock& clock_;
  Connector connector_;
  EtcdAccess access_;
  size_t next_ = 0;
  std::shared_ptr<Node> node_;
};

}  // namespace kubefed::client
