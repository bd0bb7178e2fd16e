#pragma once

#include "federation/store/etcd/etcd_layout.h"

namespace kubefed::store {

// Stands for leader among the replicas, for as long as it exists. The leader is whoever made the `leader`
// key, which lasts as long as its lease. That key's revision is its term.
class Election {
 public:
  // `address` is where the other replicas find this one. `on_term` is called, from the loop, with the term
  // when this replica wins, and with zero when it learns that the term is over.
  Election(client::Etcd& etcd, base::Clock& clock, const EtcdKeys& keys, std::string address,
           std::function<void(int64_t)> on_term);

  // Whether this replica's lease is sure to be running now. It is not, after a freeze or while etcd is
  // out of reach, though the term may yet go on.
  [[nodiscard]] bool HoldsLease() const { return term_ != 0 && clock_.Now() < sure_until_; }
  // As last seen. Empty if there is no leader.
  [[nodiscard]] const std::string& LeaderAddress() const { return leader_; }

  // Taking over keeps the loop busy. So that a large federation does not cost each new leader its lease,
  // later leases are longer by twice this, in whole seconds.
  void NoteTakeover(base::Duration took) { takeover_ = took; }

  // Stops standing, and lets another replica take over at once.
  base::Task<> Resign();

 private:
  base::Task<> Run();
  base::Task<> Campaign();
  base::Task<> AwaitChange(int64_t revision);
  base::Task<> Renew();
  void SetTerm(int64_t term);

  client::Etcd& etcd_;
  base::Clock& clock_;
  std::string key_;
  std::string address_;
  std::function<void(int64_t)> on_term_;
  std::string leader_;
  client::EtcdLease lease_;
  int64_t term_ = 0;
  base::Duration takeover_{};
  base::Instant sure_until_;
  base::Task<> running_;
};

}  // namespace kubefed::store
