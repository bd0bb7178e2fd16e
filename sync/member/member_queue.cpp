#include "sync/member/member_queue.h"

namespace kubefed::sync {

void MemberQueue::Push(const DesiredObject& desired, bool first) {
  Kind& kind = kinds_[desired.key.resource];
  kind.retries.Remove(desired.id);
  kind.work.Push(desired.id, first);
}

void MemberQueue::Delay(const DesiredObject& desired, base::Instant until) {
  Remove(desired);
  kinds_[desired.key.resource].work.Delay(desired.id, until);
}

void MemberQueue::DelayWithinBudget(const DesiredObject& desired, base::Instant until) {
  Remove(desired);
  kinds_[desired.key.resource].retries.Delay(desired.id, until);
}

void MemberQueue::Remove(const DesiredObject& desired) {
  const auto found = kinds_.find(desired.key.resource);
  if (found == kinds_.end()) return;
  found->second.work.Remove(desired.id);
  found->second.retries.Remove(desired.id);
}

bool MemberQueue::Finish(const DesiredObject& desired) {
  --taken_;
  return kinds_.at(desired.key.resource).work.Finish(desired.id);
}

std::vector<uint64_t> MemberQueue::Clear() {
  std::vector<uint64_t> taken;
  for (auto& [resource, kind] : kinds_) taken.append_range(kind.work.Clear());
  kinds_.clear();
  taken_ = 0;
  return taken;
}

bool MemberQueue::HasRoom(const Kind& kind, size_t busy_members) const {
  // What a kind gets even while others have used up the member's share.
  constexpr size_t kReserved = 4;
  return kind.work.Taken() < kind.limit.Size(busy_members) &&
         (taken_ < ConcurrencyLimit::Widest(busy_members) || kind.work.Taken() < kReserved);
}

std::optional<uint64_t> MemberQueue::Take(base::Instant now, size_t busy_members) {
  if (now < held_until_) return std::nullopt;
  budget_used_until_ = std::max(budget_used_until_, now - (kRetriesAtOnce * kRetryInterval));
  auto next = kinds_.upper_bound(last_served_);
  for (size_t left = kinds_.size(); left > 0; --left, ++next) {
    if (next == kinds_.end()) next = kinds_.begin();
    Kind& kind = next->second;
    if (now < kind.held_until || !HasRoom(kind, busy_members)) continue;
    if (const auto retry = budget_used_until_ <= now ? kind.retries.Take(now) : std::nullopt) {
      budget_used_until_ += kRetryInterval;
      kind.retries.Finish(*retry);
      kind.work.Push(*retry, true);
    }
    if (const std::optional<uint64_t> id = kind.work.Take(now)) {
      ++taken_;
      last_served_ = next->first;
      return id;
    }
  }
  return std::nullopt;
}

std::optional<base::Instant> MemberQueue::NextDue(base::Instant now, size_t busy_members) const {
  std::optional<base::Instant> first;
  for (const auto& [resource, kind] : kinds_) {
    const auto consider = [&](const WorkQueue& queue, base::Instant earliest) {
      const std::optional<base::Instant> due = queue.Ready() > 0 ? now : queue.NextDue();
      if (!due) return;
      first = std::min(first.value_or(base::Instant::max()),
                       std::max({*due, earliest, kind.held_until, held_until_}));
    };
    if (!HasRoom(kind, busy_members)) continue;
    consider(kind.work, now);
    consider(kind.retries, budget_used_until_);
  }
  return first;
}

void MemberQueue::Answered(const DesiredObject& desired, base::Duration latency) {
  Kind& kind = kinds_[desired.key.resource];
  kind.failures_in_a_row = 0;
  kind.limit.Answered(latency);
}

void MemberQueue::Failed(const DesiredObject& desired, base::Instant now) {
  Kind& kind = kinds_[desired.key.resource];
  kind.limit.Overloaded();
  // A webhook may fail for only some objects, so it takes a run of failures to slow the whole kind.
  if (++kind.failures_in_a_row > 16) kind.held_until = now + std::chrono::milliseconds(150);
}

bool MemberQueue::IsTaken(const DesiredObject& desired) const {
  const auto found = kinds_.find(desired.key.resource);
  return found != kinds_.end() && found->second.work.IsTaken(desired.id);
}

bool MemberQueue::IsDelayed(const DesiredObject& desired) const {
  const auto found = kinds_.find(desired.key.resource);
  return found != kinds_.end() &&
         (found->second.work.IsDelayed(desired.id) || found->second.retries.Contains(desired.id));
}

size_t MemberQueue::Ready() const {
  size_t count = 0;
  for (const auto& [resource, kind] : kinds_) count += kind.work.Ready();
  return count;
}

size_t MemberQueue::Delayed() const {
  size_t count = 0;
  for (const auto& [resource, kind] : kinds_)
    count += kind.work.Delayed() + kind.retries.Delayed() + kind.retries.Ready();
  return count;
}

}  // namespace kubefed::sync
