#pragma once

#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// Lets a foreground deletion finish once the object's copies have left every member that can be reached.
class ForegroundDeletions {
 public:
  ForegroundDeletions(registry::Registry& registry, base::Clock& clock, const MemberSyncers& syncers);

  void OnObjectChanged(const DesiredObjectPtr& desired);

 private:
  base::Task<> Run();
  base::Task<> RemoveFinalizer(api::ObjectPtr object);

  registry::Registry& registry_;
  base::Clock& clock_;
  const MemberSyncers& syncers_;
  std::map<uint64_t, DesiredObjectPtr> awaiting_copies_;
  base::Signal deletion_began_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
