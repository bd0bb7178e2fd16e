#pragma once

#include <functional>
#include <memory>

#include "federation/base/clock.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): the name is Asio's.
}

namespace kubefed::base {

// The one thread on which the server, the registry and the syncers all run, so that they need no locks.
class EventLoop final : public Clock {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Instant Now() const override;
  [[nodiscard]] WallTime Today() const override;
  Task<> Sleep(Duration duration) override;
  uint64_t Random() override;

  // The only member that other threads may call.
  void Post(std::function<void()> work);
  // Ends on SIGINT or SIGTERM.
  Task<> Interrupted();

  // Runs the loop until the task ends.
  template <typename T>
  T Run(Task<T> task) {
    while (!task.Done()) RunOne();
    return task.Get();
  }

  boost::asio::io_context& Io();

 private:
  void RunOne();

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubefed::base
