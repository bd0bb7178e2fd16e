#include "e2e/harness/replicas.h"

#include <csignal>

#include <fmt/core.h>

#include "federation/api/delivery.h"

namespace kubefed::e2e {

std::string MapPath(const std::string& name) { return fmt::format("{}/{}", kMaps, name); }

api::Json MapWith(const std::string& name, const std::string& value) {
  api::Json map = api::JsonObject{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
  api::Ensure(map, {"metadata", "name"}) = name;
  api::Ensure(map, {"data", "value"}) = value;
  return map;
}

api::StringMap MapsIn(ApiClient& server) {
  const api::Json list = server.Get(kMaps);
  api::StringMap values;
  for (const api::Json& map : api::ArrayAt(list, {"items"}))
    values.emplace(api::StringAt(map, {"metadata", "name"}), api::StringAt(map, {"data", "value"}));
  return values;
}

EtcdCluster& SharedEtcd() {
  static EtcdCluster etcd(1);
  return etcd;
}

Replicas::Replicas(EtcdCluster& etcd, size_t count) : fed(UniqueName("fed"), etcd.Flags()), etcd_(etcd) {
  fed.StopHub();
  for (client::Endpoint endpoint = fed.Hub().Target(); hubs_.size() < count;) {
    hubs_.emplace_back(endpoint);
    Start(hubs_.size() - 1);
    endpoint.server = fmt::format("https://127.0.0.1:{}", FreePort());
  }
}

Replicas::~Replicas() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  for (size_t replica = 0; replica < Count(); ++replica)
    std::cout << "The log of replica " << replica << ":\n" << Log(replica);
}

std::string Replicas::Log(size_t replica) const {
  const Hub& hub = hubs_[replica];
  return hub.earlier_logs + (hub.process ? hub.process->Err() : "");
}

void Replicas::Start(size_t replica) {
  Hub& hub = hubs_[replica];
  const std::string& url = hub.api.Target().server;
  hub.process = fed.Spawn(
      {"kubefed", "serve", "--data-dir", fed.DataDir(), "--listen", url.substr(url.rfind('/') + 1)});
  Eventually("the replica is ready",
             [&] { return !hub.process->Running() || hub.api.Send({.target = "/readyz"}).Ok(); });
  if (!hub.process->Running()) hub.process->Succeed();
}

int Replicas::End(size_t replica, int signal) {
  Hub& hub = hubs_[replica];
  hub.process->Signal(signal);
  const Output output = hub.process->Wait();
  hub.earlier_logs += output.err;
  hub.process.reset();
  return output.status;
}

void Replicas::Kill(size_t replica) { EXPECT_EQ(End(replica, SIGKILL), 128 + SIGKILL); }
void Replicas::Stop(size_t replica) { EXPECT_EQ(End(replica, SIGTERM), 0); }

size_t Replicas::AwaitLeader(std::optional<size_t> not_this) {
  const std::string key = Prefix() + "leader";
  size_t leader = 0;
  Eventually("a replica is elected", [&] {
    const std::string address = etcd_.Dump(key)[key];
    for (leader = 0; leader < Count() && Api(leader).Target().server != address;) ++leader;
    return leader < Count() && leader != not_this;
  });
  return leader;
}

void Replicas::AwaitDelivery(size_t replica) {
  Eventually(
      "everything is delivered",
      [&] { return api::BoolAt(Api(replica).Get(std::string(api::kDeliveriesPath)), {"delivered"}); },
      std::chrono::minutes(1));
}

}  // namespace kubefed::e2e
