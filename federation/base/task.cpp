#include "federation/base/task.h"

#include "federation/base/log.h"

namespace kubefed::base {
namespace {

void LogFailure(const std::exception& error) { LogError("a background task failed: {}", error.what()); }

}  // namespace

void TaskGroup::Spawn(Task<> task) {
  if (task.Done()) {
    try {
      task.Get();
    } catch (const std::exception& error) {
      LogFailure(error);
    }
    return;
  }
  const auto slot = running_.emplace(running_.end());
  *slot = Supervise(std::move(task), slot);
}

void TaskGroup::Cancel() { running_.clear(); }

Task<> TaskGroup::Supervise(Task<> task, std::list<Task<>>::iterator slot) {
  try {
    co_await task;
  } catch (const std::exception& error) {
    LogFailure(error);
  }
  task = Task<>();
  finished_ = std::move(*slot);
  running_.erase(slot);
}

}  // namespace kubefed::base
