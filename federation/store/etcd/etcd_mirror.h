#pragma once

#include <map>

#include "federation/store/etcd/etcd_layout.h"

namespace kubefed::store {

// History is dropped once it is this old, or has this much after it. etcd's default quota is 2 GiB.
struct EtcdHistory {
  base::Duration age = std::chrono::minutes(5);
  size_t bytes = size_t{64} << 20U;
};

// The reading half of EtcdStore: passes each transaction in etcd to a Watcher, once and in order, and knows
// how far it has come. Revisions here are etcd's.
class EtcdMirror {
 public:
  // `on_head` gets the name of each transaction, and the store's revision, after the watcher has seen it.
  EtcdMirror(client::Etcd& etcd, base::Clock& clock, EtcdKeys keys, EtcdSnapshot start, Watcher watcher,
             std::function<void(const std::string& name, Revision)> on_head);

  [[nodiscard]] const EtcdManifest& Manifest() const { return manifest_; }
  [[nodiscard]] int64_t Epoch() const { return epoch_; }

  // Waits until the watcher has seen the change at this revision. False if that takes too long.
  base::Task<bool> Reach(int64_t revision, base::Duration timeout);
  // These two are as in EtcdStore.
  base::Task<> CatchUp();
  base::Task<std::string> Lost();
  // Throws a 503 if the latest look at etcd failed.
  void RequireAvailable() const;
  // Never ends.
  base::Task<> KeepCompacting(EtcdHistory kept);

 private:
  base::Task<> Follow();
  base::Task<> WatchOnce();
  void Take(std::vector<client::EtcdEntry> events);
  void Publish(Revision revision);
  base::Task<> KeepProbing();
  base::Task<> Probe();
  base::Task<client::EtcdPage> ReadHead();
  void GiveUp(std::string why);

  client::Etcd& etcd_;
  base::Clock& clock_;
  EtcdKeys keys_;
  EtcdManifest manifest_;
  Watcher watcher_;
  std::function<void(const std::string&, Revision)> on_head_;
  int64_t seen_;  // The watcher has had every transaction up to here.
  int64_t head_;
  int64_t epoch_;
  size_t bytes_seen_ = 0;
  std::vector<Entry> gathered_;
  std::multimap<int64_t, std::function<void(bool)>> reaching_;
  std::vector<std::function<void()>> catching_up_;
  std::string outage_;  // Empty while etcd answers.
  std::string lost_;
  base::Signal probe_wanted_;
  base::Signal on_lost_;
  base::Task<> following_;
  base::Task<> probing_;
};

}  // namespace kubefed::store
