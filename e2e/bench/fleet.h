#pragma once

#include <list>

#include "e2e/bench/load.h"
#include "e2e/harness/federation.h"

namespace kubefed::e2e {

// A hub and its members, whoever started them.
struct Fleet {
  // In a new namespace, made in the hub and seen in every member.
  [[nodiscard]] Objects Federated(const Shape& shape) const;
  // In a new namespace of every member, which the hub knows nothing of.
  [[nodiscard]] Objects Direct(const Shape& shape) const;

  std::optional<Server> hub;
  std::vector<Server> members;
  Pids hub_processes;
  Pids member_processes;
};

// Our hub, with members "m0", "m1", ...
struct OwnFleet : Fleet {
  explicit OwnFleet(const Arguments& init_flags = {});

  [[nodiscard]] static std::string NameOf(size_t member);
  void PatchCluster(size_t member, const std::string& patch) const;
  // Until the hub says that every member has everything.
  void AwaitDelivery() const;
  // And that it is all healthy.
  void AwaitHealth() const;

  Federation federation;
};

// Its members are real API servers over one etcd in memory.
struct RealFleet : OwnFleet {
  // `route` gives the way to a member, if that is not the direct one.
  explicit RealFleet(size_t count = 3,
                     const std::function<client::Endpoint(const client::Endpoint&)>& route = nullptr,
                     const Arguments& init_flags = {});

  std::list<Member> clusters;
};

// Its members are our own API server on a store in memory, many to a process.
struct LightFleet : OwnFleet {
  explicit LightFleet(size_t count);

  std::vector<Process> hosts;
};

}  // namespace kubefed::e2e
