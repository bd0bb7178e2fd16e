#pragma once

#include "sync/lane.h"

namespace kubefed::sync {

// Ends deletions: lets a foreground one finish when its copies are gone, and drops a tombstone when no member
// can need it any more.
class Undertaker {
 public:
  Undertaker(registry::Registry& registry, base::Scheduler& scheduler, Catalog& catalog, const Lanes& lanes);

  // After any change to the entry.
  void Notice(const EntryPtr& entry);

 private:
  base::Task<> FinishForegroundDeletions();
  base::Task<> RemoveFinalizer(api::ObjectPtr object);
  base::Task<> CollectTombstones();
  base::Task<> Forget(std::vector<registry::Tombstone> tombstones);

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  Catalog& catalog_;
  const Lanes& lanes_;
  std::map<uint64_t, EntryPtr> awaiting_copies_;
  std::map<uint64_t, EntryPtr> buried_;
  base::Signal deletion_began_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
