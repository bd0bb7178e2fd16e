#pragma once

#include <deque>

#include "e2e/harness/etcd_cluster.h"
#include "e2e/harness/fixture.h"

namespace kubefed::e2e {

inline constexpr const char* kMaps = "/api/v1/namespaces/default/configmaps";

[[nodiscard]] std::string MapPath(const std::string& name);
[[nodiscard]] api::Json MapWith(const std::string& name, const std::string& value);
// The `value` of each ConfigMap in the default namespace, by name.
[[nodiscard]] api::StringMap MapsIn(ApiClient& server);

// One etcd node, which starts when a test first asks for it.
EtcdCluster& SharedEtcd();

// Runs of `kubefed serve` that share a data folder and an etcd. The first is at the context's address.
class Replicas {
 public:
  Replicas(EtcdCluster& etcd, size_t count);
  // Prints their logs if the test has failed.
  ~Replicas();

  [[nodiscard]] size_t Count() const { return hubs_.size(); }
  [[nodiscard]] std::string Prefix() const { return "/kubefed/" + fed.Name() + "/"; }
  // As the administrator.
  ApiClient& Api(size_t replica) { return hubs_[replica].api; }
  [[nodiscard]] std::string Log(size_t replica) const;

  // Waits until it is ready.
  void Start(size_t replica);
  void Kill(size_t replica);
  // It must end with status 0.
  void Stop(size_t replica);
  void Signal(size_t replica, int signal) { hubs_[replica].process->Signal(signal); }

  // Waits until etcd names a leader, and one other than `not_this`.
  size_t AwaitLeader(std::optional<size_t> not_this = std::nullopt);
  void AwaitDelivery(size_t replica);

  Federation fed;

 private:
  struct Hub {
    explicit Hub(client::Endpoint endpoint) : api(std::move(endpoint)) {}
    ApiClient api;
    std::optional<Process> process;
    std::string earlier_logs;
  };

  int End(size_t replica, int signal);

  EtcdCluster& etcd_;
  std::deque<Hub> hubs_;
};

}  // namespace kubefed::e2e
