#pragma once

#include "federation/auth/certificates.h"
#include "federation/base/event_loop.h"
#include "federation/server/replication.h"
#include "federation/store/etcd/election.h"
#include "federation/store/etcd/etcd_store.h"

namespace kubefed::cli {

struct ReplicaSettings {
  client::EtcdAccess etcd;
  std::string prefix;
  std::string advertised_host;  // At which the other replicas reach this one.
  auth::KeyPair authority;      // The federation's. It signs the certificate with which they ask each other.
};

// One of the hubs that share a store in etcd: its store, its part in the election, and its way to the leader.
class Replica final : public server::Replication {
 public:
  Replica(base::EventLoop& loop, ReplicaSettings settings, std::string federation_uid);

  // Whether the work finished. False if etcd kept it from that, and it may do so another time.
  static base::Task<bool> UnlessEtcdIsAway(base::Task<> work);

  [[nodiscard]] store::EtcdStore& Store() { return store_; }
  // For members. A write waits until this replica is sure that it still leads.
  [[nodiscard]] client::Connector FencedConnector();

  // Needs the open store. `on_role` gets true once this replica has won and has seen all that its
  // predecessors wrote, and false when that is over.
  void Campaign(uint16_t port, std::function<void(bool leads)> on_role);
  // Ends if this replica can never catch up again.
  base::Task<> Lost();
  base::Task<> Resign() { return election_->Resign(); }

  base::Task<> CatchUp() override { return store_.CatchUp(); }
  base::Task<std::optional<server::Response>> AskLeader(const server::Request& request,
                                                        const auth::User& actor) override;
  // A GET of the replica's own, after which it has seen what the leader wrote. Null if that fails or is slow.
  base::Task<api::Json> Consult(std::string target);

 private:
  void OnTerm(int64_t term);
  base::Task<> TakeOver();
  base::Task<client::Response> Forward(std::string leader, const server::Request& request,
                                       const auth::User& actor, base::Duration timeout);
  base::Task<> NotifyWhenReplaced(std::string leader, base::Signal& signal);

  base::EventLoop& loop_;
  ReplicaSettings settings_;
  client::Etcd etcd_;
  store::EtcdStore store_;
  std::function<void(bool)> on_role_;
  bool leads_ = false;
  std::optional<store::Election> election_;
  base::Task<> taking_over_;
};

}  // namespace kubefed::cli
