#pragma once

#include <map>
#include <vector>

#include "federation/api/cluster.h"
#include "federation/api/object.h"
#include "selectors/preferences.h"
#include "sync/report.h"

namespace kubefed::sync {

// A Job that has been seen in a cluster.
struct JobRun {
  // The member's last status, once it has finished.
  std::string outcome;

  bool operator==(const JobRun&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobRun, (), (outcome))

// What must outlive a restart about one object, beyond the object itself. One record serves all its copies,
// and is stored before any lane acts on it.
struct History {
  // The user's last edit: a digest of it, and its revision. Writes of status change neither.
  std::string content;
  api::Revision revision = 0;

  // The revision that each cluster is to run. A selected cluster that is not here waits for its wave.
  selectors::Counts runs;
  // The last wave that has been given `revision`.
  int64_t wave = 0;
  // The revisions that have a record of their own.
  std::vector<api::Revision> kept;

  // Each cluster's share under `revision` while all are well, and what it is to run now. A cluster that runs
  // an undivided revision has no share.
  selectors::Counts home;
  selectors::Counts shares;
  // A Job's parallelism, or an autoscaler's minimum.
  selectors::Counts second_shares;

  std::map<std::string, JobRun, std::less<>> jobs;
  // By earlier revision, for those that waiting clusters still run: its `home`, and the count that later
  // edits have raised it to.
  std::map<std::string, selectors::Counts, std::less<>> earlier_homes;
  selectors::Counts raised_counts;

  bool operator==(const History&) const = default;
};
BOOST_DESCRIBE_STRUCT(History, (),
                      (content, revision, runs, wave, kept, home, shares, second_shares, jobs, earlier_homes,
                       raised_counts))

// How an object stands in one cluster that it selects.
struct Standing {
  const api::Cluster* cluster = nullptr;
  // It has been away so long that its replicas go elsewhere.
  bool failed_over = false;
  bool has_copy = false;
  // The revision that it has, as planned, while we hear from it. Otherwise zero, and the trouble.
  api::Revision delivered = 0;
  std::string trouble;
  // The trouble will not pass by itself.
  bool stuck = false;
  // Its lane has yet to finish its first look.
  bool listing = false;
  bool reachable = false;
  ReportPtr report;  // Null while it is silent.
  // The latest revision gives it no copy, so there is no health to wait for.
  bool gets_no_copy = false;
};

[[nodiscard]] inline int64_t CountOf(const selectors::Counts& counts, std::string_view cluster) {
  const auto found = counts.find(cluster);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace kubefed::sync
