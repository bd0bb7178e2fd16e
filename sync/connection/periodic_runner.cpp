#include "sync/connection/periodic_runner.h"

#include "federation/api/schema/names.h"
#include "federation/base/log.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

PeriodicRunner::PeriodicRunner(registry::Registry& registry, base::Clock& clock, MemberLister members,
                               std::string purpose, Callback callback)
    : clock_(clock),
      members_(std::move(members)),
      purpose_(std::move(purpose)),
      callback_(std::move(callback)),
      changed_(clock) {
  changes_ = registry.Observe([this](const registry::Change& change) {
    const api::Key& key = (change.after ? change.after : change.before)->key;
    if (key.resource == api::kClusters || key.ns == api::kSystemNamespace) changed_.Notify();
  });
  tasks_.Spawn(Run());
}

base::Task<> PeriodicRunner::Run() {
  for (;;) {
    // Changes come in bursts, and each look costs a copy of the whole fleet.
    co_await clock_.Sleep(200ms);
    if (StartDueCallbacks()) co_await changed_.WaitFor(20s);
  }
}

bool PeriodicRunner::StartDueCallbacks() {
  // Each makes a connection, and a thousand handshakes at once would hold up the syncers for seconds.
  constexpr int kMostStarts = 8;
  int starts = 0;
  std::map<std::string, MemberRun> departed = std::exchange(runs_, {});
  for (Member& member : members_()) {
    // Moving the node keeps the address that a running callback holds.
    runs_.insert(departed.extract(member.cluster.uid));
    MemberRun& run = runs_[member.cluster.uid];
    const bool changed = run.endpoint != member.endpoint || run.ready != member.ready;
    if (!changed && (!run.running.Done() || clock_.Now() < run.due)) continue;
    if (starts == kMostStarts) continue;
    run.endpoint = member.endpoint;
    run.ready = member.ready;
    run.running = Do(std::move(member), run);
    if (!run.running.Done()) ++starts;
  }
  return starts < kMostStarts;
}

base::Task<> PeriodicRunner::Do(Member member, MemberRun& run) {
  base::Duration pause = 1min;
  try {
    pause = co_await callback_(member);
    run.last_failure.clear();
  } catch (const std::runtime_error& error) {
    if (std::exchange(run.last_failure, error.what()) != error.what())
      base::LogWarning("cannot {} of {}: {}", purpose_, member.cluster.name, error.what());
  }
  run.due = clock_.Now() + pause;
}

}  // namespace kubefed::sync
