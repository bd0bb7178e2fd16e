#pragma once

#include "federation/registry/inquiry.h"
#include "sync/census.h"

namespace kubefed::sync {

struct GridFilter {
  std::string search;  // Part of "resource/namespace/name", in any case.
  std::string resource;
  std::string ns;
  bool problems_only = false;
  // For each cluster of the census. Empty: all of them, and objects that are in none.
  std::vector<bool> clusters;
};

// Picks, counts and orders the rows of a census.
class GridRanking {
 public:
  GridRanking(GridFilter filter, size_t clusters) : filter_(std::move(filter)), by_cluster_(clusters) {}

  // The row must outlive this.
  void Consider(const Census::Row& row);

  // Problems, then what is under way, then what goes nowhere, then the rest.
  [[nodiscard]] std::vector<const Census::Row*> Rows() const;
  [[nodiscard]] bool Shows(size_t cluster) const {
    return filter_.clusters.empty() || filter_.clusters[cluster];
  }
  [[nodiscard]] const Tally& OfCluster(size_t cluster) const { return by_cluster_[cluster]; }

 private:
  GridFilter filter_;
  std::array<std::vector<const Census::Row*>, 4> by_rank_;
  std::vector<Tally> by_cluster_;
};

// The replies at api::kGridPath and api::kPlacementPath.
base::Task<api::Grid> ShowGrid(const Fleet& fleet, const Lanes& lanes, Surveyor& surveyor,
                               const registry::Inquiry& inquiry);
[[nodiscard]] api::Placement ShowPlacement(const Fleet& fleet, const registry::Inquiry& inquiry);

}  // namespace kubefed::sync
