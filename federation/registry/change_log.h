#pragma once

#include <deque>
#include <functional>
#include <map>
#include <ranges>
#include <string>

#include "federation/base/clock.h"
#include "federation/registry/object_cache.h"

namespace kubefed::registry {

// The recent changes of each resource. A watch is only a position in them, so one that falls behind costs
// no memory; a later page of a list undoes them.
class ChangeLog {
 public:
  static constexpr size_t kMaxBytes = size_t{16} * 1024 * 1024;
  static constexpr std::chrono::minutes kMaxAge{5};

  using Changes = std::ranges::subrange<std::deque<Change>::const_iterator>;

  // Starts at the revision of an open cache.
  ChangeLog(ObjectCache& cache, base::Clock& clock);

  // Those after `revision`, until the next commit. Throws a 410 if some are no longer kept.
  [[nodiscard]] Changes Since(const std::string& resource, api::Revision revision) const;
  [[nodiscard]] Subscription OnChange(const std::string& resource, std::function<void()> wake);

  // Passes `visit` the objects as they were at `revision`, in key order, from `from` on, until it returns
  // false. `ns` is as in ObjectCache::List. Throws as Since does.
  void Snapshot(const std::string& ns, const api::Key& from, api::Revision revision,
                const std::function<bool(const api::ObjectPtr&)>& visit) const;

 private:
  struct Log {
    std::deque<Change> changes;
    api::Revision dropped = 0;  // The newest that is no longer kept.
    Subscribers<> watchers;
  };
  struct Kept {
    Log* log;
    base::Instant since;
  };

  void Append(const Change& change);
  void DropOldest();
  base::Task<> Expire();

  const ObjectCache& cache_;
  base::Clock& clock_;
  api::Revision start_;
  std::map<std::string, Log> logs_;
  std::deque<Kept> kept_;  // One for each change, oldest first.
  size_t bytes_ = 0;
  Subscription subscription_;
  base::Task<> expiry_;
};

}  // namespace kubefed::registry
