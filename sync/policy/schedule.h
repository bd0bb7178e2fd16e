#pragma once

#include <map>
#include <vector>

#include "federation/api/cluster.h"
#include "federation/api/schema/object.h"
#include "selectors/preferences.h"
#include "sync/kinds/health.h"

namespace kubefed::sync {

// A Job that has been seen in a cluster.
struct JobRun {
  // The member's last status, once it has finished.
  std::string outcome;

  bool operator==(const JobRun&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobRun, (), (outcome))

// What must outlive a restart about one object, beyond the object itself. One record serves all its copies,
// and is stored before any syncer acts on it.
struct Schedule {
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

  bool operator==(const Schedule&) const = default;
};
BOOST_DESCRIBE_STRUCT(Schedule, (),
                      (content, revision, runs, wave, kept, home, shares, second_shares, jobs, earlier_homes,
                       raised_counts))

// What a syncer reports of one object that selects its member.
struct MemberReport {
  const api::Cluster* cluster = nullptr;
  // It has been away so long that its replicas go elsewhere.
  bool failed_over = false;
  bool has_copy = false;
  // The revision that the cluster has, if that is the assigned one and the cluster can be reached. Otherwise
  // it is zero, and `reason` says why.
  api::Revision delivered = 0;
  std::string reason;
  // That reason will not pass by itself.
  bool stuck = false;
  // Its syncer has yet to finish its first list.
  bool listing = false;
  bool reachable = false;
  StatusReportPtr report;  // Null while it is silent.
  // The latest revision gives it no copy, so there is no health to wait for.
  bool gets_no_copy = false;
};

[[nodiscard]] inline int64_t CountOf(const selectors::Counts& counts, std::string_view cluster) {
  const auto found = counts.find(cluster);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace kubefed::sync
