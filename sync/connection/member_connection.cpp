#include "sync/connection/member_connection.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

namespace {

base::Task<client::Response> AskReadiness(client::Transport& transport, base::Duration timeout) {
  return transport.Send({.target = "/readyz", .accept = "*/*", .timeout = timeout});
}

base::Task<client::Response> NotifyAfter(base::Task<client::Response> request, base::Signal& ended) {
  client::Response response = co_await request;
  ended.Notify();
  co_return response;
}

}  // namespace

MemberConnection::MemberConnection(const client::Connector& connect, base::Clock& clock,
                                   client::Endpoint endpoint, std::function<void()> changed)
    : connect_(connect),
      clock_(clock),
      endpoint_(std::move(endpoint)),
      changed_(std::move(changed)),
      probe_wanted_(clock) {}

void MemberConnection::Open(Reflector::Handler& handler, Reflector::Source source) {
  const api::Key collection = source.collection;
  reflectors_.try_emplace(collection, *transport_, clock_, handler, std::move(source));
}

const Reflector* MemberConnection::FindReflector(const api::Key& collection) const {
  const auto found = reflectors_.find(collection);
  return found == reflectors_.end() ? nullptr : &found->second;
}

base::Task<> MemberConnection::Run() {
  for (int failures = 1;; ++failures) {
    transport_ = connect_(endpoint_);
    client::Response answer = co_await Probe();
    // A member that sheds load is still there.
    while (answer.Ok() || (answer.code == 429 && state_ == ConnectionState::kUp)) {
      if (state_ == ConnectionState::kUp) failures = 1;
      Enter(ConnectionState::kUp, "");
      co_await clock_.Sleep(500ms);
      co_await probe_wanted_.WaitFor(clock_.Jitter(10s));
      answer = co_await Probe();
    }
    Enter(answer.code == 0 ? ConnectionState::kUnreachable : ConnectionState::kRefused,
          answer.Failure().message);
    reflectors_.clear();
    transport_.reset();
    co_await clock_.Sleep(std::min<base::Duration>(answer.retry_after, 1min) +
                          clock_.Backoff(failures, 250ms, 8s));
  }
}

base::Task<client::Response> MemberConnection::Probe() {
  const base::Duration patience = 8s + extra_timeout_();
  if (state_ != ConnectionState::kUp) co_return co_await AskReadiness(*transport_, patience);
  base::Signal ended(clock_);
  base::Task<client::Response> usual = NotifyAfter(AskReadiness(*transport_, patience), ended);
  co_await ended.WaitFor(patience / 2);
  client::Response answer;
  const bool was_quick = usual.Done();
  if (was_quick) answer = usual.Get();
  if (answer.code != 0) co_return answer;

  // It may be only this connection that has died, as when one server behind a balancer does. The second try
  // runs beside the first, so that a dead member is found no later.
  const std::unique_ptr<client::Transport> fresh = connect_(endpoint_);
  base::Task<client::Response> second = AskReadiness(*fresh, patience / 2);
  if (!was_quick) answer = co_await usual;
  if (answer.code != 0) co_return answer;
  client::Response second_answer = co_await second;
  if (!second_answer.Ok()) co_return answer;
  transport_->Reconnect();
  co_return second_answer;
}

void MemberConnection::Enter(ConnectionState state, std::string failure) {
  // The words may hold a duration or a port, and each change of them is a write to the store.
  if (state == state_) return;
  state_ = state;
  failure_ = std::move(failure);
  changed_();
}

}  // namespace kubefed::sync
