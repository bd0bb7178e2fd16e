#pragma once

#include <map>
#include <set>
#include <string>

#include "sync/connection/periodic_runner.h"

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
  ClusterFacts(registry::Registry& registry, base::Clock& clock, client::Connector connect,
               MemberLister members);

 private:
  base::Task<base::Duration> Refresh(Member member);

  registry::Registry& registry_;
  base::Clock& clock_;
  client::Connector connect_;
  PeriodicRunner runner_;
};

}  // namespace kubefed::sync
