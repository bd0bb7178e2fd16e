#pragma once

#include <list>
#include <map>

#include "federation/store/etcd/etcd_batcher.h"
#include "federation/store/etcd/etcd_mirror.h"

namespace kubefed::store {

// The store in an etcd cluster, which any number of replicas may have open. CreateEtcdStore made it.
// When Commit throws a 503, nothing was written and nothing will be. After a 504, it may have been.
class EtcdStore final : public Store {
 public:
  EtcdStore(client::Etcd& etcd, base::Clock& clock, EtcdKeys keys, std::string federation_uid,
            EtcdHistory kept = {});

  base::Task<Revision> Open(std::function<void(Entry)> load, Watcher watcher) override;
  base::Task<std::optional<Revision>> Commit(Transaction transaction) override;

  // The rest needs an open store.

  // Returns once the watcher has seen every write that any replica acknowledged before the call. Throws a
  // 503 without a quorum.
  base::Task<> CatchUp() { return mirror_->CatchUp(); }
  // Ends, with the reason, if the watcher can never catch up again. Its user must then start afresh.
  base::Task<std::string> Lost() { return mirror_->Lost(); }
  // The Election's term, under which `leader_only` transactions are written. Zero: they are refused.
  void SetTerm(int64_t term) { term_ = term; }

 private:
  class Turn;
  // Where the revision of a transaction is noted if the watch shows it, by the transaction's name.
  using Sightings = std::map<std::string, std::optional<Revision>>;

  base::Task<std::optional<Revision>> CommitNow(Transaction transaction);
  [[nodiscard]] client::EtcdTransaction Encode(const Transaction& transaction, const std::string& name) const;
  base::Task<std::optional<client::EtcdOutcome>> Send(client::EtcdTransaction transaction,
                                                      base::Duration timeout);
  base::Task<std::optional<client::EtcdOutcome>> Attempt(const Transaction& transaction,
                                                         const Sightings::value_type& sighting);
  base::Task<> EndEpoch(int64_t epoch);
  base::Task<bool> AwaitOutcome(client::EtcdOutcome outcome);
  void RequireTerm(const client::EtcdOutcome& refusal, int64_t term) const;

  client::Etcd& etcd_;
  base::Clock& clock_;
  EtcdKeys keys_;
  std::string federation_uid_;
  EtcdHistory kept_;
  std::string writer_name_;
  uint64_t sent_ = 0;
  int64_t term_ = 0;
  Sightings sightings_;
  std::map<std::string, std::list<base::Signal>> turns_;
  std::optional<EtcdMirror> mirror_;
  base::Task<> compacting_;
  EtcdBatcher batcher_{clock_, std::bind_front(&EtcdStore::CommitNow, this)};
};

}  // namespace kubefed::store
