#pragma once

#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// Drops a tombstone when no member can still hold a copy of its object.
class TombstoneCollector {
 public:
  TombstoneCollector(registry::Registry& registry, base::Clock& clock, DesiredState& desired_state,
                     const MemberSyncers& syncers);

  void OnObjectChanged(const DesiredObjectPtr& desired);

 private:
  base::Task<> CollectTombstones();
  base::Task<> Forget(std::vector<registry::Tombstone> tombstones);

  registry::Registry& registry_;
  base::Clock& clock_;
  DesiredState& desired_state_;
  const MemberSyncers& syncers_;
  std::map<uint64_t, DesiredObjectPtr> with_tombstones_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
