#include "federation/base/event_loop.h"

#include <random>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace kubefed::base {

namespace asio = boost::asio;

struct EventLoop::State {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
  std::mt19937_64 random{std::random_device()()};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

Instant EventLoop::Now() const { return std::chrono::steady_clock::now(); }

WallTime EventLoop::Today() const {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

Task<> EventLoop::Sleep(Duration duration) {
  Completion<> elapsed;
  if (duration <= Duration::zero()) {
    Post(elapsed.Callback());
    co_await elapsed;
    co_return;
  }
  asio::steady_timer timer(state_->io, duration);
  timer.async_wait([wake = elapsed.Callback()](const boost::system::error_code&) { wake(); });
  co_await elapsed;
}

uint64_t EventLoop::Random() { return state_->random(); }

void EventLoop::Post(std::function<void()> work) { asio::post(state_->io, std::move(work)); }

Task<> EventLoop::Interrupted() {
  Completion<> received;
  asio::signal_set signals(state_->io, SIGINT, SIGTERM);
  signals.async_wait([wake = received.Callback()](const boost::system::error_code&, int) { wake(); });
  co_await received;
}

asio::io_context& EventLoop::Io() { return state_->io; }

void EventLoop::RunOne() { state_->io.run_one(); }

}  // namespace kubefed::base
