#pragma once

#include "federation/registry/computed_request.h"
#include "sync/status/status_snapshot.h"

namespace kubefed::sync {

struct GridFilter {
  std::string search;  // Part of "resource/namespace/name", in any case.
  std::string resource;
  std::string ns;
  bool problems_only = false;
  // For each cluster of the snapshot. Empty: all of them, and objects that are in none.
  std::vector<bool> clusters;
};

// Picks, counts and sorts the rows of a snapshot.
class GridRanking {
 public:
  GridRanking(GridFilter filter, size_t clusters) : filter_(std::move(filter)), by_cluster_(clusters) {}

  // The row must outlive this.
  void Consider(const StatusSnapshot::Row& row);

  // Problems, then what is under way, then what goes nowhere, then the rest.
  [[nodiscard]] std::vector<const StatusSnapshot::Row*> Rows() const;
  [[nodiscard]] bool Shows(size_t cluster) const {
    return filter_.clusters.empty() || filter_.clusters[cluster];
  }
  [[nodiscard]] const StateCounts& OfCluster(size_t cluster) const { return by_cluster_[cluster]; }

 private:
  GridFilter filter_;
  std::array<std::vector<const StatusSnapshot::Row*>, 4> by_rank_;
  std::vector<StateCounts> by_cluster_;
};

// The replies at api::kGridPath and api::kPlacementPath.
base::Task<api::Grid> ShowGrid(const Fleet& fleet, const MemberSyncers& syncers,
                               StatusSnapshotter& snapshotter, const registry::ComputedRequest& caller);
[[nodiscard]] api::Placement ShowPlacement(const Fleet& fleet, const registry::ComputedRequest& caller);

}  // namespace kubefed::sync
