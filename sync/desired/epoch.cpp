#include "sync/desired/epoch.h"

#include <fmt/core.h>

#include "federation/api/cluster.h"
#include "federation/api/schema/names.h"

namespace kubefed::sync {

Epoch ReadEpoch(const registry::Registry& registry) {
  return api::FromJson<Epoch>(api::ParseJson(registry.Record(kEpochRecord).value_or("{}")));
}

int64_t NextEpoch(int64_t latest, base::Clock& clock) {
  // The clock counts seconds. The rest is random, so that two hubs restored in one second still differ.
  constexpr int64_t kPerSecond = 1'000'000;
  const int64_t now = std::chrono::microseconds(clock.Today().time_since_epoch()).count();
  return std::max(latest + 1, now) + static_cast<int64_t>(clock.Random() % kPerSecond);
}

std::string UnconfirmedCopiesRecord(std::string_view cluster_uid) {
  return fmt::format("unconfirmed/{}", cluster_uid);
}

std::optional<std::string> Encode(const UnconfirmedCopies& copies) {
  if (copies == UnconfirmedCopies()) return std::nullopt;
  // etcd takes no more in one value. After a restart, such a member's copies are then listed again.
  constexpr size_t kMostUids = 25'000;
  if (copies.unlisted || copies.uids.size() > kMostUids) return R"({"unlisted":true})";
  return api::Serialize(api::JsonObject{{"uids", api::ToJson(std::vector(std::from_range, copies.uids))}});
}

UnconfirmedCopies ReadUnconfirmedCopies(const registry::Registry& registry, std::string_view cluster_uid) {
  const api::Json record =
      api::ParseJson(registry.Record(UnconfirmedCopiesRecord(cluster_uid)).value_or("{}"));
  return {.unlisted = api::BoolAt(record, {"unlisted"}),
          .uids = {std::from_range, api::FromJson<std::vector<std::string>>(api::ArrayAt(record, {"uids"}))}};
}

base::Task<size_t> MarkRestored(registry::Registry& registry, base::Clock& clock) {
  std::vector<api::Cluster> clusters;
  int64_t latest = ReadEpoch(registry).value;
  for (const api::ObjectPtr& object : registry.All()) {
    if (object->key.resource != api::kClusters) continue;
    const api::Cluster& cluster = clusters.emplace_back(api::ReadCluster(object->Parse()));
    latest = std::max({latest, cluster.epoch, cluster.superseded_by});
  }
  const Epoch epoch{.value = NextEpoch(latest, clock), .resumed = false};
  co_await registry.SetRecord(std::string(kEpochRecord), api::Serialize(api::ToJson(epoch)));
  const auto mark = [&](api::Json& cluster) {
    api::Ensure(cluster, {"spec", "paused"}) = true;
    api::Ensure(cluster, {"status", "epoch"}) = epoch.value;
  };
  for (const api::Cluster& cluster : clusters) {
    co_await registry.SetRecord(UnconfirmedCopiesRecord(cluster.uid), Encode({.unlisted = true}));
    co_await registry.Edit({.resource = std::string(api::kClusters), .name = cluster.name}, mark);
  }
  co_return clusters.size();
}

}  // namespace kubefed::sync
