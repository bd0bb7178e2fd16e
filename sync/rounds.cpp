#include "sync/rounds.h"

#include "federation/api/names.h"
#include "federation/base/log.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

Rounds::Rounds(registry::Registry& registry, base::Scheduler& scheduler, Members members, std::string purpose,
               Chore chore)
    : scheduler_(scheduler),
      members_(std::move(members)),
      purpose_(std::move(purpose)),
      chore_(std::move(chore)),
      changed_(scheduler) {
  changes_ = registry.Observe([this](const registry::Change& change) {
    const api::Key& key = (change.after ? change.after : change.before)->key;
    if (key.resource == api::kClusters || key.ns == api::kSystemNamespace) changed_.Notify();
  });
  tasks_.Spawn(Run());
}

base::Task<> Rounds::Run() {
  for (;;) {
    // Changes come in bursts, and each look costs a copy of the whole fleet.
    co_await scheduler_.Sleep(200ms);
    if (StartDueChores()) co_await changed_.WaitFor(20s);
  }
}

bool Rounds::StartDueChores() {
  // Each makes a connection, and a thousand handshakes at once would hold up the lanes for seconds.
  constexpr int kMostStarts = 8;
  int starts = 0;
  std::map<std::string, Turn> departed = std::exchange(turns_, {});
  for (Member& member : members_()) {
    // Moving the node keeps the address that a running chore holds.
    turns_.insert(departed.extract(member.cluster.uid));
    Turn& turn = turns_[member.cluster.uid];
    const bool changed = turn.endpoint != member.endpoint || turn.ready != member.ready;
    if (!changed && (!turn.running.Done() || scheduler_.Now() < turn.due)) continue;
    if (starts == kMostStarts) continue;
    turn.endpoint = member.endpoint;
    turn.ready = member.ready;
    turn.running = Do(std::move(member), turn);
    if (!turn.running.Done()) ++starts;
  }
  return starts < kMostStarts;
}

base::Task<> Rounds::Do(Member member, Turn& turn) {
  base::Duration pause = 1min;
  try {
    pause = co_await chore_(member);
    turn.last_failure.clear();
  } catch (const std::runtime_error& error) {
    if (std::exchange(turn.last_failure, error.what()) != error.what())
      base::LogWarning("cannot {} of {}: {}", purpose_, member.cluster.name, error.what());
  }
  turn.due = scheduler_.Now() + pause;
}

}  // namespace kubefed::sync
