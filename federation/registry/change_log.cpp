#include "federation/registry/change_log.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/json/status.h"

namespace kubefed::registry {
namespace {

// `after` is either live or the `before` of a later change.
size_t Cost(const Change& change) {
  return sizeof(Change) + (change.before ? sizeof(api::Object) + change.before->bytes.size() : 0);
}

}  // namespace

ChangeLog::ChangeLog(ObjectCache& cache, base::Clock& clock)
    : cache_(cache),
      clock_(clock),
      start_(cache.Revision()),
      subscription_(cache.Observe([this](const Change& change) { Append(change); })) {}

ChangeLog::Changes ChangeLog::Since(const std::string& resource, api::Revision revision) const {
  const auto log = logs_.find(resource);
  const api::Revision oldest = std::max(start_, log == logs_.end() ? 0 : log->second.dropped);
  if (revision < oldest)
    throw api::Failure(410, "Expired", fmt::format("too old resource version: {} ({})", revision, oldest));
  if (log == logs_.end()) return {};
  const std::deque<Change>& changes = log->second.changes;
  return {std::ranges::upper_bound(changes, revision, {}, &Change::revision), changes.end()};
}

Subscription ChangeLog::OnChange(const std::string& resource, std::function<void()> wake) {
  return logs_[resource].watchers.Add(std::move(wake));
}

void ChangeLog::Snapshot(const std::string& ns, const api::Key& from, api::Revision revision,
                         const std::function<bool(const api::ObjectPtr&)>& visit) const {
  // What each key that has changed since held then; null if it was absent.
  std::map<api::Key, api::ObjectPtr> undone;
  for (const Change& change : Since(from.resource, revision)) {
    if (change.Key() >= from && (ns.empty() || change.Key().ns == ns))
      undone.try_emplace(change.Key(), change.before);
  }
  auto live = cache_.All().lower_bound(from);
  const auto live_end = cache_.List(from.resource, ns).end();
  for (auto old = undone.begin(); live != live_end || old != undone.end();) {
    if (old == undone.end() || (live != live_end && (*live)->key < old->first)) {
      if (!visit(*live++)) return;
      continue;
    }
    if (live != live_end && (*live)->key == old->first) ++live;
    if (old->second && !visit(old->second)) return;
    ++old;
  }
}

void ChangeLog::Append(const Change& change) {
  Log& log = logs_[change.Key().resource];
  log.changes.push_back({.before = change.before, .after = change.after, .revision = change.revision});
  kept_.push_back({.log = &log, .since = clock_.Now()});
  bytes_ += Cost(change);
  while (bytes_ > kMaxBytes) DropOldest();
  if (expiry_.Done()) expiry_ = Expire();
  log.watchers.Notify();
}

void ChangeLog::DropOldest() {
  Log& log = *kept_.front().log;
  bytes_ -= Cost(log.changes.front());
  log.dropped = log.changes.front().revision;
  log.changes.pop_front();
  kept_.pop_front();
}

base::Task<> ChangeLog::Expire() {
  while (!kept_.empty()) {
    co_await clock_.Sleep(std::chrono::minutes(1));
    while (!kept_.empty() && clock_.Now() - kept_.front().since >= kMaxAge) DropOldest();
  }
}

}  // namespace kubefed::registry
