#include "sync/connection/cluster_facts.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"

namespace kubefed::sync {
namespace {

constexpr auto kInterval = std::chrono::minutes(10);
constexpr size_t kLongestVersion = 128;

// A Kubernetes quantity, such as "3900m" or "16Gi". Zero if it is none.
double AmountOf(std::string_view quantity) {
  double number = 0;
  const char* end = std::from_chars(quantity.data(), quantity.data() + quantity.size(), number).ptr;
  const std::string_view suffix = quantity.substr(static_cast<size_t>(end - quantity.data()));
  if (!std::isfinite(number) || number < 0) return 0;
  if (suffix.empty()) return number;
  if (suffix == "m") return number / 1000;
  const bool binary = suffix.size() == 2 && suffix[1] == 'i';
  const size_t power = std::string_view(binary ? "KMGTPE" : "kMGTPE").find(suffix[0]);
  if (power == std::string_view::npos || (!binary && suffix.size() > 1)) return 0;
  return number * std::pow(binary ? 1024 : 1000, power + 1);
}

std::string TopologyLabel(const api::Json& node, std::string_view name) {
  for (const std::string_view prefix : {"topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"})
    if (const auto value = api::StringAt(node, {"metadata", "labels", std::string(prefix).append(name)});
        !value.empty())
      return std::string(value);
  return {};
}

// None if the hub may not list them.
base::Task<std::optional<NodeSummary>> SummarizeNodes(client::Transport& transport) {
  NodeSummary summary;
  const auto add = [&](const api::Json& node) {
    summary.Add(node);
    return true;
  };
  try {
    co_await client::List(transport, "/api/v1/nodes", "application/json", add);
  } catch (const api::StatusError& error) {
    if (error.status.code != 403) throw;
    co_return std::nullopt;
  }
  co_return summary;
}

}  // namespace

void NodeSummary::Add(const api::Json& node) {
  ++count_;
  if (const std::string region = TopologyLabel(node, "region"); !region.empty()) ++nodes_by_region_[region];
  if (const std::string zone = TopologyLabel(node, "zone"); !zone.empty()) zones_.insert(zone);
  cpus_ += AmountOf(api::StringAt(node, {"status", "capacity", "cpu"}));
  memory_bytes_ += AmountOf(api::StringAt(node, {"status", "capacity", "memory"}));
  pods_ += AmountOf(api::StringAt(node, {"status", "capacity", "pods"}));
}

void NodeSummary::WriteTo(api::Json& cluster) const {
  api::Ensure(cluster, {"status", "nodes"}) = count_;
  for (const std::string_view field : {"region", "zones", "capacity"}) api::Erase(cluster, {"status", field});
  if (count_ == 0) return;
  const auto commonest =
      std::ranges::max_element(nodes_by_region_, {}, [](const auto& entry) { return entry.second; });
  if (commonest != nodes_by_region_.end()) api::Ensure(cluster, {"status", "region"}) = commonest->first;
  if (!zones_.empty())
    api::Ensure(cluster, {"status", "zones"}) =
        api::ToJson(std::vector<std::string>(zones_.begin(), zones_.end()));
  const double millis = std::round(cpus_ * 1000);
  api::Ensure(cluster, {"status", "capacity"}) = api::ToJson(api::StringMap{
      {"cpu", std::fmod(millis, 1000) == 0 ? fmt::format("{:.0f}", cpus_) : fmt::format("{:.0f}m", millis)},
      {"memory", fmt::format("{:.0f}Mi", std::floor(memory_bytes_ / 1024 / 1024))},
      {"pods", fmt::format("{:.0f}", pods_)},
  });
}

ClusterFacts::ClusterFacts(registry::Registry& registry, base::Clock& clock, client::Connector connect,
                           MemberLister members)
    : registry_(registry),
      clock_(clock),
      connect_(std::move(connect)),
      runner_(registry, clock, std::move(members), "read the version and nodes",
              std::bind_front(&ClusterFacts::Refresh, this)) {}

base::Task<base::Duration> ClusterFacts::Refresh(Member member) {
  if (!member.ready) co_return kInterval;
  const auto transport = connect_(member.endpoint);
  const api::Json version = co_await client::Get(*transport, "/version");
  std::optional<NodeSummary> nodes;
  if (member.cluster.namespaces.empty()) nodes = co_await SummarizeNodes(*transport);

  const auto record = [&](api::Json& cluster) {
    if (api::StringAt(cluster, {"metadata", "uid"}) != member.cluster.uid) return;
    api::Ensure(cluster, {"status", "version"}) =
        api::StringAt(version, {"gitVersion"}).substr(0, kLongestVersion);
    if (nodes) nodes->WriteTo(cluster);
  };
  const api::Key key{.resource = std::string(api::kClusters), .name = member.cluster.name};
  co_await registry_.Edit(key, record);
  co_return clock_.Jitter(kInterval);
}

}  // namespace kubefed::sync
