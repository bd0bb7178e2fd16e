#include "federation/registry/collector.h"

#include "federation/base/log.h"
#include "federation/registry/rules/conversion.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

using namespace std::chrono_literals;

base::WallTime LastSeen(const api::Object& stored) {
  const api::Json event = ReadAs(stored, "v1");
  const auto time = [&](api::JsonPath path) {
    return base::ParseTime(api::StringAt(event, path)).value_or(base::WallTime());
  };
  return std::max({time({"metadata", "creationTimestamp"}), time({"lastTimestamp"}),
                   time({"series", "lastObservedTime"})});
}

}  // namespace

Collector::Collector(ObjectCache& cache, Writer& writer, base::Clock& clock)
    : cache_(cache), writer_(writer), clock_(clock), work_(clock) {
  for (const api::ObjectPtr& object : cache.All()) {
    if (object->deleting && IsContainer(object->key)) terminating_.insert(object->key);
    if (object->key.resource == kEvents) events_[object->key] = std::min(LastSeen(*object), clock.Today());
  }
  subscription_ = cache.Observe([this](const Change& change) { Notice(change); });
  if (!terminating_.empty()) work_.Notify();
  emptying_ = EmptyContainers();
  expiring_ = ExpireEvents();
}

void Collector::Notice(const Change& change) {
  const api::Key& key = change.Key();
  if (!change.after) {
    events_.erase(key);
    terminating_.erase(key);
    swept_.erase(key);
    if (!terminating_.empty()) work_.Notify();
  } else if (key.resource == kEvents) {
    events_[key] = clock_.Today();
    if (expiring_.Done()) expiring_ = ExpireEvents();
  } else if (change.after->deleting && IsContainer(key)) {
    terminating_.insert(key);
    work_.Notify();
  }
}

base::Task<> Collector::EmptyContainers() {
  for (;;) {
    co_await work_.Wait();
    bool failed = false;
    const std::set<api::Key> containers = terminating_;
    for (const api::Key& container : containers) {
      try {
        co_await Empty(container);
      } catch (const std::exception& error) {
        base::LogWarning("cannot empty {} {} yet: {}", container.resource, container.name, error.what());
        failed = true;
      }
    }
    if (!failed) continue;
    co_await clock_.Sleep(5s);
    work_.Notify();
  }
}

base::Task<> Collector::Empty(api::Key container) {
  const api::ObjectPtr object = cache_.Find(container);
  if (!object || !object->deleting) co_return;
  if (!swept_.contains(container)) {
    std::vector<api::ObjectPtr> contents;
    for (const ObjectCache::Range& range : cache_.Contents(container))
      std::ranges::copy_if(range, std::back_inserter(contents),
                           [](const auto& one) { return !one->deleting; });
    // Without a policy of the container's own, an object's `orphan` finalizer still counts.
    Deletion options = {.policy = PolicyOf(object->Parse())};
    if (options.policy == Propagation::kBackground) options.policy.reset();
    co_await writer_.DeleteAll(std::move(contents), options);
    const api::ObjectPtr still = cache_.Find(container);
    if (!still || still->uid != object->uid) co_return;
    swept_.insert(container);
  }
  if (!cache_.Contents(container).empty()) co_return;
  // Any write removes an empty container that no finalizer holds.
  const std::function<void(api::Json&)> touch = [](api::Json&) {};
  co_await writer_.Edit(container, touch);
}

base::Task<> Collector::ExpireEvents() {
  while (!events_.empty()) {
    co_await clock_.Sleep(1min);
    std::vector<api::ObjectPtr> expired;
    for (const auto& [key, written] : events_) {
      if (clock_.Today() - written >= kEventLifetime) expired.push_back(cache_.Find(key));
    }
    try {
      const Deletion options;
      co_await writer_.DeleteAll(std::move(expired), options);
    } catch (const std::exception& error) {
      base::LogWarning("cannot remove old events yet: {}", error.what());
    }
  }
}

}  // namespace kubefed::registry
