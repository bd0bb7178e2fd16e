#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "federation/base/timestamp.h"

namespace kubefed::sync {

// Ids that need a pass. An id is in at most one of three places: ready, delayed, or taken by a worker.
// One that is pushed while taken is remembered, so that its worker's Finish can say so.
class WorkQueue {
 public:
  // An id that is already ready becomes the newest. One that is delayed stops waiting.
  void Push(uint64_t id, bool first = false);
  void Delay(uint64_t id, base::Instant until);
  // Makes sure that it has a pass by then. Returns whether it is now due sooner than it was.
  bool PushBy(uint64_t id, base::Instant deadline);
  // Unless it is taken.
  void Remove(uint64_t id);

  // Alternates between the oldest and the newest, so that a fresh edit passes a backlog and nothing starves.
  [[nodiscard]] std::optional<uint64_t> Take(base::Instant now);
  // Whether the id was pushed while it was taken.
  bool Finish(uint64_t id);
  // For when the workers are cancelled. Returns the ids that they had taken.
  std::vector<uint64_t> Clear();

  [[nodiscard]] bool IsTaken(uint64_t id) const { return taken_.contains(id); }
  [[nodiscard]] bool IsDelayed(uint64_t id) const { return delayed_.contains(id); }
  // Whether it is ready or delayed.
  [[nodiscard]] bool Contains(uint64_t id) const { return ready_.contains(id) || IsDelayed(id); }
  [[nodiscard]] size_t Ready() const { return ready_.size(); }
  [[nodiscard]] size_t Delayed() const { return delayed_.size(); }
  [[nodiscard]] size_t Taken() const { return taken_.size(); }
  [[nodiscard]] std::optional<base::Instant> NextDue() const;

 private:
  using Timers = std::multimap<base::Instant, uint64_t>;

  std::list<uint64_t> line_;
  std::unordered_map<uint64_t, std::list<uint64_t>::iterator> ready_;
  Timers timers_;
  std::unordered_map<uint64_t, Timers::iterator> delayed_;
  std::unordered_map<uint64_t, bool> taken_;
  bool newest_next_ = false;
};

}  // namespace kubefed::sync
