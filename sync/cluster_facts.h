#pragma once

#include <map>
#include <set>
#include <string>

#include "sync/rounds.h"

namespace kubefed::sync {

// What a member's nodes add up to.
class NodeSummary {
 public:
  void Add(const api::Json& node);
  // Sets nodes, region, zones and capacity in a Cluster's status.
  void WriteTo(api::Json& cluster) const;

 private:
  int64_t count_ = 0;
  std::map<std::string, int> nodes_by_region_;
  std::set<std::string> zones_;
  double cpus_ = 0;
  double memory_bytes_ = 0;
  double pods_ = 0;
};

// Keeps each Cluster's version, region, zones and capacity. While a member is away, the last ones stay.
class ClusterFacts {
 public:
  ClusterFacts(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
               Members members);

 private:
  base::Task<base::Duration> Refresh(Member member);

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  client::Connector connect_;
  Rounds rounds_;
};

}  // namespace kubefed::sync
