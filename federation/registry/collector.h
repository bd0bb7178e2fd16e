#pragma once

#include <map>
#include <set>

#include "federation/base/clock.h"
#include "federation/registry/object_cache.h"
#include "federation/registry/writer.h"

namespace kubefed::registry {

// The deletes that the hub makes by itself: the contents of deleted Namespaces and definitions, and old
// Events. It works from what is stored, so it carries on after a crash.
class Collector {
 public:
  static constexpr std::chrono::hours kEventLifetime{1};

  // The cache is open.
  Collector(ObjectCache& cache, Writer& writer, base::Clock& clock);

 private:
  void Notice(const Change& change);
  base::Task<> EmptyContainers();
  base::Task<> Empty(api::Key container);
  base::Task<> ExpireEvents();

  const ObjectCache& cache_;
  Writer& writer_;
  base::Clock& clock_;
  std::set<api::Key> terminating_;
  // Those whose contents have all been deleted, though finalizers may hold some.
  std::set<api::Key> swept_;
  std::map<api::Key, base::WallTime> events_;  // With the time of the last write.
  base::Signal work_;
  Subscription subscription_;
  base::Task<> emptying_;
  base::Task<> expiring_;
};

}  // namespace kubefed::registry
