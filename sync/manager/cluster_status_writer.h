#pragma once

#include <set>

#include "sync/manager/record_writer.h"
#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// Writes each syncer's health into its Cluster's conditions, and stores its unconfirmed copies.
class ClusterStatusWriter {
 public:
  ClusterStatusWriter(registry::Registry& registry, base::Clock& clock, const MemberSyncers& syncers,
                      RecordWriter& records);

  // A burst of calls costs one write.
  void OnHealthChanged(const std::string& cluster);

 private:
  base::Task<> Run();
  base::Task<> Write(std::string name);

  registry::Registry& registry_;
  base::Clock& clock_;
  const MemberSyncers& syncers_;
  RecordWriter& records_;
  std::set<std::string> unsaved_clusters_;
  base::Signal unsaved_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
