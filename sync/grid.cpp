#include "sync/grid.h"

#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/registry/resources.h"
#include "sync/pacer.h"

namespace kubefed::sync {
namespace {

using api::CopyState;
using registry::Inquiry;

constexpr size_t kLargestPage = 200;
constexpr size_t kLargestOffset = 100'000'000;

enum Rank : size_t { kProblem, kUnderWay, kNowhere, kFine };

Rank RankOf(CopyState state) {
  using enum CopyState;
  if (state == kSynced || state == kPaused || state == kNotSelected) return kFine;
  return state == kPending || state == kProgressing || state == kRemoving ? kUnderWay : kProblem;
}

Rank RankOf(const Tally& tally) {
  Rank rank = kFine;
  for (size_t state = 0; state < Tally::kStates; ++state) {
    if (tally.counts[state] > 0) rank = std::min(rank, RankOf(static_cast<CopyState>(state)));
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
std::vector<bool> MatchClusters(const Census& census, const Lanes& lanes, const Inquiry& inquiry) {
  const std::string text = inquiry.Parameter("clusters");
  if (text.empty()) return {};
  std::optional<selectors::Selector> selector;
  try {
    if (text.find_first_of("=!(,<> ") != std::string::npos) selector = selectors::ParseLabelSelector(text);
  } catch (const selectors::SyntaxError& error) {
    throw api::BadRequest(fmt::format("the cluster filter is no label selector: {}", error.what()));
  }
  std::vector<bool> matches;
  for (const std::string& name : census.clusters) {
    const auto lane = lanes.find(name);
    // Filtering by labels would show them.
    const bool labelled = selector && lane != lanes.end() && inquiry.may_get(ClusterKey(name));
    matches.push_back(selector ? labelled && selector->Matches(lane->second.Cluster().labels)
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
  const Lane* lane = nullptr;
  const Tally* tally = nullptr;
  Health health;

  [[nodiscard]] bool Ready() const { return health.readiness == Readiness::kClusterReady; }
};

std::vector<Column> OrderColumns(const Census& census, const Lanes& lanes, const GridRanking& ranking) {
  std::vector<Column> columns;
  for (size_t i = 0; i < census.clusters.size(); ++i) {
    const auto lane = lanes.find(census.clusters[i]);
    if (lane != lanes.end() && ranking.Shows(i))
      columns.push_back({&lane->second, &ranking.OfCluster(i), lane->second.GetHealth()});
  }
  // Copies under way do not move a column: the page would never stand still.
  std::ranges::sort(columns, {}, [](const Column& column) {
    return std::tuple(column.Ready(), RankOf(*column.tally) != kProblem,
                      std::string_view(column.lane->Cluster().name));
  });
  return columns;
}

api::GridColumn ShowColumn(const Catalog& catalog, const Column& column, const Inquiry& inquiry) {
  const api::Cluster& cluster = column.lane->Cluster();
  api::GridColumn shown{.name = cluster.name,
                        .ready = column.Ready(),
                        .paused = cluster.paused,
                        .copies = column.tally->Named()};
  if (!inquiry.may_get(ClusterKey(cluster.name))) return shown;
  const api::Json object = catalog.Find(ClusterKey(cluster.name))->object->Parse();
  shown.reason = column.health.message;
  shown.labels = cluster.labels;
  shown.labels.erase(std::string(api::kNameLabel));
  shown.version = api::StringAt(object, {"status", "version"});
  shown.nodes = api::IntAt(object, {"status", "nodes"});
  return shown;
}

std::string KindOf(const Fleet& fleet, const EntryPtr& entry) {
  const api::KindPtr kind = entry && entry->object ? fleet.renderer.KindOf(entry->plain) : nullptr;
  return kind ? kind->name : "";
}

api::GridRow ShowRow(const Fleet& fleet, const Lanes& lanes, const Surveyor& surveyor, const Census& census,
                     const GridRanking& ranking, const Census::Row& row, std::span<const Column> columns) {
  const EntryPtr entry = fleet.catalog.Find(row.key);
  api::GridRow shown{.resource = row.key.resource,
                     .kind = KindOf(fleet, entry),
                     .namespace_ = row.key.ns,
                     .name = row.key.name};
  for (const Column& column : columns)
    shown.cells.push_back(entry ? surveyor.StatusOf(*column.lane, *entry).state : CopyState::kNotSelected);
  Tally tally;
  Rank gravest = kFine;
  auto worst = lanes.end();
  for (const Census::Cell& cell : row.cells) {
    if (!ranking.Shows(cell.cluster)) continue;
    ++tally.counts[cell.state];
    if (RankOf(cell.State()) >= gravest) continue;
    gravest = RankOf(cell.State());
    worst = lanes.find(census.clusters[cell.cluster]);
  }
  shown.copies = tally.Named();
  if (entry && worst != lanes.end()) {
    Problem problem = surveyor.StatusOf(worst->second, *entry, true);
    if (RankOf(problem.state) != kFine)
      shown.worst = api::CopyStatus{
          .cluster = worst->first, .state = problem.state, .reason = std::move(problem.reason)};
  }
  return shown;
}

}  // namespace

void GridRanking::Consider(const Census::Row& row) {
  const api::Key& key = row.key;
  if ((!filter_.resource.empty() && key.resource != filter_.resource) ||
      (!filter_.ns.empty() && key.ns != filter_.ns))
    return;
  if (!filter_.search.empty() &&
      !Contains(fmt::format("{}/{}/{}", key.resource, key.ns, key.name), filter_.search))
    return;
  std::optional<Rank> rank;
  for (const Census::Cell& cell : row.cells) {
    if (Shows(cell.cluster)) rank = std::min(rank.value_or(kFine), RankOf(cell.State()));
  }
  if ((!rank && !filter_.clusters.empty()) || (filter_.problems_only && rank != kProblem)) return;
  by_rank_[rank.value_or(kNowhere)].push_back(&row);
  for (const Census::Cell& cell : row.cells) ++by_cluster_[cell.cluster].counts[cell.state];
}

std::vector<const Census::Row*> GridRanking::Rows() const {
  std::vector<const Census::Row*> rows;
  for (const auto& ranked : by_rank_) rows.insert(rows.end(), ranked.begin(), ranked.end());
  return rows;
}

base::Task<api::Grid> ShowGrid(const Fleet& fleet, const Lanes& lanes, Surveyor& surveyor,
                               const Inquiry& inquiry) {
  const Span row_span{inquiry.Number("offset", 0, kLargestOffset), inquiry.Number("limit", 50, kLargestPage)};
  const Span column_span{inquiry.Number("clusterOffset", 0, kLargestOffset),
                         inquiry.Number("clusterLimit", 20, kLargestPage)};
  const CensusPtr census = co_await surveyor.Latest();
  GridRanking ranking({.search = boost::to_lower_copy(inquiry.Parameter("search")),
                       .resource = inquiry.Parameter("resource"),
                       .ns = inquiry.Parameter("namespace"),
                       .problems_only = inquiry.Parameter("problems") == "true",
                       .clusters = MatchClusters(*census, lanes, inquiry)},
                      census->clusters.size());
  std::set<std::string> resources;
  std::set<std::string> namespaces;
  Pacer pacer(fleet.scheduler);
  for (const Census::Row& row : census->rows) {
    co_await pacer.Breathe();
    if (!inquiry.may_get(row.key)) continue;
    resources.insert(row.key.resource);
    if (!row.key.ns.empty()) namespaces.insert(row.key.ns);
    ranking.Consider(row);
  }

  const std::vector<Column> columns = OrderColumns(*census, lanes, ranking);
  const std::vector<const Census::Row*> rows = ranking.Rows();
  api::Grid grid{
      .clusters = std::ssize(columns),
      .ready_clusters = std::ranges::count_if(columns, &Column::Ready),
      .objects = std::ssize(rows),
      .resources = {resources.begin(), resources.end()},
      .namespaces = {namespaces.begin(), namespaces.end()},
      .age_seconds = std::chrono::floor<std::chrono::seconds>(fleet.scheduler.Now() - census->taken).count()};
  Tally total;
  for (const Column& column : columns)
    std::ranges::transform(total.counts, column.tally->counts, total.counts.begin(), std::plus());
  grid.copies = total.Named();
  for (const Column& column : column_span.Of(columns))
    grid.columns.push_back(ShowColumn(fleet.catalog, column, inquiry));
  for (const Census::Row* row : row_span.Of(rows))
    grid.rows.push_back(ShowRow(fleet, lanes, surveyor, *census, ranking, *row, column_span.Of(columns)));
  co_return grid;
}

api::Placement ShowPlacement(const Fleet& fleet, const Inquiry& inquiry) {
  const api::Key key{inquiry.Parameter("resource"), inquiry.Parameter("namespace"),
                     inquiry.Parameter("name")};
  if (!inquiry.may_get(key)) throw registry::Forbidden(key, "you cannot get it");
  const EntryPtr entry = fleet.catalog.Find(key);
  if (!entry || !entry->object) throw registry::NotFound(key);
  const auto selector_of = [&](const EntryPtr& ns) {
    return ns && inquiry.may_get(ns->key) ? ns->directives.selector.ToString() : "";
  };
  api::Placement placement{
      .kind = KindOf(fleet, entry),
      .uid = entry->object->uid,
      .selector = entry->directives.selector.ToString(),
      .namespace_selector = selector_of(entry->ns),
      .release_selector = entry->release == entry->ns ? "" : selector_of(entry->release),
      .release = entry->directives.release,
      .annotations = api::StringMapAt(entry->object->Parse(), {"metadata", "annotations"})};
  for (const Override& override : entry->directives.overrides)
    placement.overrides.push_back(override.clusters.ToString());
  // An override's patch may hold a Secret's values.
  std::erase_if(placement.annotations, [](const auto& annotation) {
    return !IsFederationKey(annotation.first) || annotation.first == api::kOverrides ||
           annotation.first == api::kClusterSelector;
  });
  return placement;
}

}  // namespace kubefed::sync
