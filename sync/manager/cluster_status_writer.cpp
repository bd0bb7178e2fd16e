#include "sync/manager/cluster_status_writer.h"

#include "federation/api/schema/names.h"
#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

}  // namespace

ClusterStatusWriter::ClusterStatusWriter(registry::Registry& registry, base::Clock& clock,
                                         const MemberSyncers& syncers, RecordWriter& records)
    : registry_(registry), clock_(clock), syncers_(syncers), records_(records), unsaved_(clock) {
  running_.Spawn(Run());
}

void ClusterStatusWriter::OnHealthChanged(const std::string& cluster) {
  if (unsaved_clusters_.insert(cluster).second) unsaved_.Notify();
}

base::Task<> ClusterStatusWriter::Run() {
  for (;;) {
    co_await unsaved_.Wait();
    std::vector<base::Task<>> edits;
    for (const std::string& name : std::exchange(unsaved_clusters_, {})) edits.push_back(Write(name));
    for (base::Task<>& edit : edits) co_await edit;
    co_await clock_.Sleep(50ms);
  }
}

base::Task<> ClusterStatusWriter::Write(std::string name) {
  if (const auto syncer = syncers_.find(name); syncer != syncers_.end()) {
    records_.Save(UnconfirmedCopiesRecord(syncer->second.Cluster().uid),
                  [unconfirmed = syncer->second.Unconfirmed()] { return Encode(unconfirmed); });
  }
  const auto update = [&](api::Json& object) {
    const auto syncer = syncers_.find(name);
    if (syncer == syncers_.end() || object.is_null()) return;
    const api::Cluster& cluster = syncer->second.Cluster();
    const MemberHealth health = syncer->second.GetHealth();
    const auto conditions = UpdateConditions(cluster.conditions, health, clock_.Today());
    if (health.superseded_by > cluster.superseded_by)
      api::Ensure(object, {"status", "supersededBy"}) = health.superseded_by;
    if (conditions == cluster.conditions) return;
    api::Ensure(object, {"status", "conditions"}) = api::ToJson(conditions);
    const bool ready = health.readiness == Readiness::kClusterReady;
    if (health.readiness != Readiness::kConnecting && ready != cluster.Is(api::kReadyCondition)) {
      base::LogInfo("cluster {} is {}{}", name, ready ? "ready" : "not ready: ", health.message);
    }
  };
  const api::Key key{.resource = std::string(api::kClusters), .name = name};
  try {
    co_return co_await registry_.Edit(key, update);
  } catch (const api::StatusError& error) {
    base::LogError("cannot record the health of cluster {}: {}", name, error.what());
  }
  co_await clock_.Sleep(5s);
  OnHealthChanged(name);
}

}  // namespace kubefed::sync
