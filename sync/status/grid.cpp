#include "sync/status/grid.h"

#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/registry/rules/resources.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {
namespace {

using api::CopyState;
using registry::ComputedRequest;

constexpr size_t kLargestPage = 200;
constexpr size_t kLargestOffset = 100'000'000;

enum Rank : size_t { kProblem, kUnderWay, kNowhere, kFine };

Rank RankOf(CopyState state) {
  const api::Severity severity = SeverityOf(state);
  if (severity == api::Severity::kNone) return kFine;
  return severity == api::Severity::kUnderWay ? kUnderWay : kProblem;
}

Rank RankOf(const StateCounts& counts) {
  Rank rank = kFine;
  for (size_t state = 0; state < StateCounts::kStates; ++state) {
    if (counts.counts[state] > 0) rank = std::min(rank, RankOf(static_cast<CopyState>(state)));
  }
  return rank;
}

bool Contains(const std::string& text, const std::string& lower_case) {
  return lower_case.empty() || boost::to_lower_copy(text).contains(lower_case);
}

api::Key ClusterKey(const std::string& name) {
  return {.resource = std::string(api::kClusters), .name = name};
}

// The `clusters` parameter is part of a name, or a label selector.
std::vector<bool> MatchClusters(const StatusSnapshot& snapshot, const MemberSyncers& syncers,
                                const ComputedRequest& caller) {
  const std::string text = caller.Parameter("clusters");
  if (text.empty()) return {};
  std::optional<selectors::Selector> selector;
  try {
    if (text.find_first_of("=!(,<> ") != std::string::npos) selector = selectors::ParseLabelSelector(text);
  } catch (const selectors::SyntaxError& error) {
    throw api::BadRequest(fmt::format("the cluster filter is no label selector: {}", error.what()));
  }
  std::vector<bool> matches;
  for (const std::string& name : snapshot.clusters) {
    const auto syncer = syncers.find(name);
    // Filtering by labels would show them.
    const bool labelled = selector && syncer != syncers.end() && caller.may_get(ClusterKey(name));
    matches.push_back(selector ? labelled && selector->Matches(syncer->second.Cluster().labels)
                               : Contains(name, boost::to_lower_copy(text)));
  }
  return matches;
}

struct Span {
  size_t offset = 0;
  size_t limit = 0;

  template <typename T>
  [[nodiscard]] std::span<const T> Of(const std::vector<T>& all) const {
    const std::span<const T> rest = std::span(all).subspan(std::min(offset, all.size()));
    return rest.first(std::min(limit, rest.size()));
  }
};

struct Column {
  const MemberSyncer* syncer = nullptr;
  const StateCounts* counts = nullptr;
  MemberHealth health;

  [[nodiscard]] bool Ready() const { return health.readiness == Readiness::kClusterReady; }
};

std::vector<Column> OrderColumns(const StatusSnapshot& snapshot, const MemberSyncers& syncers,
                                 const GridRanking& ranking) {
  std::vector<Column> columns;
  for (size_t i = 0; i < snapshot.clusters.size(); ++i) {
    const auto syncer = syncers.find(snapshot.clusters[i]);
    if (syncer != syncers.end() && ranking.Shows(i))
      columns.push_back({&syncer->second, &ranking.OfCluster(i), syncer->second.GetHealth()});
  }
  // Copies under way do not move a column: the page would never stand still.
  std::ranges::sort(columns, {}, [](const Column& column) {
    return std::tuple(column.Ready(), RankOf(*column.counts) != kProblem,
                      std::string_view(column.syncer->Cluster().name));
  });
  return columns;
}

api::GridColumn ShowColumn(const DesiredState& desired_state, const Column& column,
                           const ComputedRequest& caller) {
  const api::Cluster& cluster = column.syncer->Cluster();
  api::GridColumn shown{.name = cluster.name,
                        .ready = column.Ready(),
                        .paused = cluster.paused,
                        .copies = column.counts->Named()};
  if (!caller.may_get(ClusterKey(cluster.name))) return shown;
  const api::Json object = desired_state.Find(ClusterKey(cluster.name))->object->Parse();
  shown.reason = column.health.message;
  shown.labels = cluster.labels;
  shown.labels.erase(std::string(api::kNameLabel));
  shown.version = api::StringAt(object, {"status", "version"});
  shown.nodes = api::IntAt(object, {"status", "nodes"});
  return shown;
}

std::string KindOf(const Fleet& fleet, const DesiredObjectPtr& desired) {
  const api::KindPtr kind = desired && desired->object ? fleet.renderer.KindOf(desired->latest) : nullptr;
  return kind ? kind->name : "";
}

api::GridRow ShowRow(const Fleet& fleet, const MemberSyncers& syncers, const StatusSnapshotter& snapshotter,
                     const StatusSnapshot& snapshot, const GridRanking& ranking,
                     const StatusSnapshot::Row& row, std::span<const Column> columns) {
  const DesiredObjectPtr desired = fleet.desired_state.Find(row.key);
  api::GridRow shown{.resource = row.key.resource,
                     .kind = KindOf(fleet, desired),
                     .namespace_ = row.key.ns,
                     .name = row.key.name};
  for (const Column& column : columns)
    shown.cells.push_back(desired ? snapshotter.StatusOf(*column.syncer, *desired).state
                                  : CopyState::kNotSelected);
  StateCounts counts;
  Rank highest = kFine;
  auto worst = syncers.end();
  for (const StatusSnapshot::Cell& cell : row.cells) {
    if (!ranking.Shows(cell.cluster)) continue;
    ++counts.counts[cell.state];
    if (RankOf(cell.State()) >= highest) continue;
    highest = RankOf(cell.State());
    worst = syncers.find(snapshot.clusters[cell.cluster]);
  }
  shown.copies = counts.Named();
  if (desired && worst != syncers.end()) {
    SyncStatus problem = snapshotter.StatusOf(worst->second, *desired, true);
    if (RankOf(problem.state) != kFine)
      shown.worst = api::CopyStatus{
          .cluster = worst->first, .state = problem.state, .reason = std::move(problem.reason)};
  }
  return shown;
}

}  // namespace

void GridRanking::Consider(const StatusSnapshot::Row& row) {
  const api::Key& key = row.key;
  if ((!filter_.resource.empty() && key.resource != filter_.resource) ||
      (!filter_.ns.empty() && key.ns != filter_.ns))
    return;
  if (!filter_.search.empty() &&
      !Contains(fmt::format("{}/{}/{}", key.resource, key.ns, key.name), filter_.search))
    return;
  std::optional<Rank> rank;
  for (const StatusSnapshot::Cell& cell : row.cells) {
    if (Shows(cell.cluster)) rank = std::min(rank.value_or(kFine), RankOf(cell.State()));
  }
  if ((!rank && !filter_.clusters.empty()) || (filter_.problems_only && rank != kProblem)) return;
  by_rank_[rank.value_or(kNowhere)].push_back(&row);
  for (const StatusSnapshot::Cell& cell : row.cells) ++by_cluster_[cell.cluster].counts[cell.state];
}

std::vector<const StatusSnapshot::Row*> GridRanking::Rows() const {
  std::vector<const StatusSnapshot::Row*> rows;
  for (const auto& ranked : by_rank_) rows.insert(rows.end(), ranked.begin(), ranked.end());
  return rows;
}

base::Task<api::Grid> ShowGrid(const Fleet& fleet, const MemberSyncers& syncers,
                               StatusSnapshotter& snapshotter, const ComputedRequest& caller) {
  const Span row_span{caller.Number("offset", 0, kLargestOffset), caller.Number("limit", 50, kLargestPage)};
  const Span column_span{caller.Number("clusterOffset", 0, kLargestOffset),
                         caller.Number("clusterLimit", 20, kLargestPage)};
  const StatusSnapshotPtr snapshot = co_await snapshotter.Latest();
  GridRanking ranking({.search = boost::to_lower_copy(caller.Parameter("search")),
                       .resource = caller.Parameter("resource"),
                       .ns = caller.Parameter("namespace"),
                       .problems_only = caller.Parameter("problems") == "true",
                       .clusters = MatchClusters(*snapshot, syncers, caller)},
                      snapshot->clusters.size());
  std::set<std::string> resources;
  std::set<std::string> namespaces;
  Pacer pacer(fleet.clock);
  for (const StatusSnapshot::Row& row : snapshot->rows) {
    co_await pacer.Yield();
    if (!caller.may_get(row.key)) continue;
    resources.insert(row.key.resource);
    if (!row.key.ns.empty()) namespaces.insert(row.key.ns);
    ranking.Consider(row);
  }

  const std::vector<Column> columns = OrderColumns(*snapshot, syncers, ranking);
  const std::vector<const StatusSnapshot::Row*> rows = ranking.Rows();
  api::Grid grid{
      .clusters = std::ssize(columns),
      .ready_clusters = std::ranges::count_if(columns, &Column::Ready),
      .objects = std::ssize(rows),
      .resources = {resources.begin(), resources.end()},
      .namespaces = {namespaces.begin(), namespaces.end()},
      .age_seconds = std::chrono::floor<std::chrono::seconds>(fleet.clock.Now() - snapshot->taken).count()};
  StateCounts total;
  for (const Column& column : columns)
    std::ranges::transform(total.counts, column.counts->counts, total.counts.begin(), std::plus());
  grid.copies = total.Named();
  for (const Column& column : column_span.Of(columns))
    grid.columns.push_back(ShowColumn(fleet.desired_state, column, caller));
  for (const StatusSnapshot::Row* row : row_span.Of(rows))
    grid.rows.push_back(
        ShowRow(fleet, syncers, snapshotter, *snapshot, ranking, *row, column_span.Of(columns)));
  co_return grid;
}

api::Placement ShowPlacement(const Fleet& fleet, const ComputedRequest& caller) {
  const api::Key key{caller.Parameter("resource"), caller.Parameter("namespace"), caller.Parameter("name")};
  if (!caller.may_get(key)) throw registry::Forbidden(key, "you cannot get it");
  const DesiredObjectPtr desired = fleet.desired_state.Find(key);
  if (!desired || !desired->object) throw registry::NotFound(key);
  const auto selector_of = [&](const DesiredObjectPtr& ns) {
    return ns && caller.may_get(ns->key) ? ns->policy.selector.ToString() : "";
  };
  api::Placement placement{
      .kind = KindOf(fleet, desired),
      .uid = desired->object->uid,
      .selector = desired->policy.selector.ToString(),
      .namespace_selector = selector_of(desired->ns),
      .release_selector = desired->release == desired->ns ? "" : selector_of(desired->release),
      .release = desired->policy.release,
      .annotations = api::StringMapAt(desired->object->Parse(), {"metadata", "annotations"})};
  for (const Override& override : desired->policy.overrides)
    placement.overrides.push_back(override.clusters.ToString());
  // An override's patch may hold a Secret's values.
  std::erase_if(placement.annotations, [](const auto& annotation) {
    return !IsFederationKey(annotation.first) || annotation.first == api::kOverrides ||
           annotation.first == api::kClusterSelector;
  });
  return placement;
}

}  // namespace kubefed::sync
