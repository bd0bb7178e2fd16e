#pragma once

#include <map>
#include <string>
#include <vector>

#include "federation/api/delivery.h"

// What the dashboard asks the hub. docs/dashboard.md lists the parameters.
namespace kubefed::api {

inline constexpr std::string_view kGridPath = "/apis/federation/v1beta1/grid";
inline constexpr std::string_view kPlacementPath = "/apis/federation/v1beta1/placement";

// By the name of each state but NotSelected.
using CopyCounts = std::map<std::string, int64_t>;

struct GridColumn {
  std::string name;
  bool ready = false;
  bool paused = false;
  CopyCounts copies;
  // Only for a caller who may get the Cluster.
  std::string reason;
  StringMap labels;
  std::string version;
  std::optional<int64_t> nodes;
};
BOOST_DESCRIBE_STRUCT(GridColumn, (), (name, ready, paused, copies, reason, labels, version, nodes))

struct GridRow {
  std::string resource;
  std::string kind;
  std::string namespace_;
  std::string name;
  std::vector<CopyState> cells;  // One for each column.
  CopyCounts copies;             // In all the clusters that match.
  std::optional<CopyStatus> worst;
};
BOOST_DESCRIBE_STRUCT(GridRow, (), (resource, kind, namespace_, name, cells, copies, worst))

// One page of objects by clusters, each with problems first.
struct Grid {
  std::vector<GridColumn> columns;
  std::vector<GridRow> rows;
  // Of all that match, on any page.
  int64_t clusters = 0;
  int64_t ready_clusters = 0;
  int64_t objects = 0;
  CopyCounts copies;
  // What there is to filter by.
  std::vector<std::string> resources;
  std::vector<std::string> namespaces;
  // Of the order and the counts. Cells are always current.
  int64_t age_seconds = 0;
};
BOOST_DESCRIBE_STRUCT(Grid, (),
                      (columns, rows, clusters, ready_clusters, objects, copies, resources, namespaces,
                       age_seconds))

// What decides where one object goes. It holds none of the object's content.
struct Placement {
  std::string kind;
  std::string uid;
  // The selectors that bound it, in kubectl's syntax.
  std::string selector;
  std::string namespace_selector;
  std::string release_selector;
  std::string release;
  // The selector of each override.
  std::vector<std::string> overrides;
  // The federation's other annotations.
  StringMap annotations;
};
BOOST_DESCRIBE_STRUCT(Placement, (),
                      (kind, uid, selector, namespace_selector, release_selector, release, overrides,
                       annotations))

}  // namespace kubefed::api
