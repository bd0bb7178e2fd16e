#include "sync/member/work_queue.h"

namespace kubefed::sync {

void WorkQueue::Push(uint64_t id, bool first) {
  if (const auto taken = taken_.find(id); taken != taken_.end()) {
    taken->second = true;
    return;
  }
  Remove(id);
  ready_[id] = line_.insert(first ? line_.begin() : line_.end(), id);
}

void WorkQueue::Delay(uint64_t id, base::Instant until) {
  Remove(id);
  delayed_[id] = timers_.emplace(until, id);
}

bool WorkQueue::PushBy(uint64_t id, base::Instant deadline) {
  if (IsTaken(id)) Push(id);
  const auto delayed = delayed_.find(id);
  if (IsTaken(id) || ready_.contains(id) || (delayed != delayed_.end() && delayed->second->first <= deadline))
    return false;
  Delay(id, deadline);
  return true;
}

void WorkQueue::Remove(uint64_t id) {
  if (const auto ready = ready_.extract(id)) line_.erase(ready.mapped());
  if (const auto delayed = delayed_.extract(id)) timers_.erase(delayed.mapped());
  // A hash table never gives its buckets back by itself.
  if (ready_.empty() && ready_.bucket_count() > 1024) ready_.rehash(0);
}

std::optional<uint64_t> WorkQueue::Take(base::Instant now) {
  // Retries join the old end, where they cannot crowd out fresh edits.
  while (!timers_.empty() && timers_.begin()->first <= now) Push(timers_.begin()->second, true);
  if (line_.empty()) return std::nullopt;
  const uint64_t id = newest_next_ ? line_.back() : line_.front();
  newest_next_ = !newest_next_;
  Remove(id);
  taken_[id] = false;
  return id;
}

bool WorkQueue::Finish(uint64_t id) { return taken_.extract(id).mapped(); }

std::vector<uint64_t> WorkQueue::Clear() {
  std::vector<uint64_t> taken;
  taken.reserve(taken_.size());
  for (const auto& [id, pushed] : taken_) taken.push_back(id);
  *this = WorkQueue();
  return taken;
}

std::optional<base::Instant> WorkQueue::NextDue() const {
  return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first);
}

}  // namespace kubefed::sync
