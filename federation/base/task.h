#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <utility>

namespace kubefed::base {

namespace detail {
template <typename T>
struct Returned {
  void return_value(T result) { value.emplace(std::move(result)); }
  T Take() { return std::move(*value); }
  std::optional<T> value;
};
template <>
struct Returned<void> {
  void return_void() {}
  void Take() {}
};
}  // namespace detail

// A coroutine on the event loop's thread. It starts when called. Destroying the Task cancels it where it
// is suspended, so an owner that goes takes its requests and timers along. Never destroy a running one.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Returned<T> {
    struct ResumeWaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().waiter;
      }
    };
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_never initial_suspend() { return {}; }
    ResumeWaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::exception_ptr error;
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    const Task replaced(std::exchange(handle_, std::exchange(other.handle_, {})));
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool Done() const { return !handle_ || handle_.done(); }

  // The result of a finished task, or what it threw.
  T Get() {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
    return handle_.promise().Take();
  }

  auto operator co_await() {
    struct Awaiter {
      [[nodiscard]] bool await_ready() const { return task->Done(); }
      void await_suspend(std::coroutine_handle<> waiter) { task->handle_.promise().waiter = waiter; }
      T await_resume() { return task->Get(); }
      Task* task;
    };
    return Awaiter{this};
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

// Lets a coroutine wait for a callback. The callback resumes it at once, and does nothing if it was
// called before or the Completion is gone.
template <typename... Result>
class Completion {
 public:
  [[nodiscard]] std::function<void(Result...)> Callback() {
    return [weak = std::weak_ptr(state_)](Result... result) {
      const auto state = weak.lock();
      if (!state || std::exchange(state->called, true)) return;
      if constexpr (sizeof...(Result) > 0) state->result.emplace(std::move(result)...);
      state->waiter.resume();
    };
  }

  auto operator co_await() {
    struct Awaiter {
      [[nodiscard]] bool await_ready() const { return state->called; }
      void await_suspend(std::coroutine_handle<> waiter) { state->waiter = waiter; }
      auto await_resume() {
        if constexpr (sizeof...(Result) > 0) return std::move(std::get<0>(*state->result));
      }
      State* state;
    };
    return Awaiter{state_.get()};
  }

 private:
  struct State {
    bool called = false;
    std::optional<std::tuple<Result...>> result;
    std::coroutine_handle<> waiter = std::noop_coroutine();
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Owns tasks that nobody awaits, and cancels those still running when it goes. Declare it after the
// members that they use. What a task throws is logged.
class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  void Spawn(Task<> task);
  void Cancel();
  [[nodiscard]] size_t Running() const { return running_.size(); }

 private:
  Task<> Supervise(Task<> task, std::list<Task<>>::iterator slot);

  std::list<Task<>> running_;
  // A coroutine cannot free its own frame, so the last one to end waits here for the next.
  Task<> finished_;
};

}  // namespace kubefed::base
