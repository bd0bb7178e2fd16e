#include "sync/link.h"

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

Link::Link(const client::Connector& connect, base::Scheduler& scheduler, client::Endpoint endpoint,
           std::function<void()> changed)
    : connect_(connect),
      scheduler_(scheduler),
      endpoint_(std::move(endpoint)),
      changed_(std::move(changed)),
      doubted_(scheduler) {}

void Link::Open(Feed::Sink& sink, Feed::Source source) {
  const api::Key collection = source.collection;
  feeds_.try_emplace(collection, *transport_, scheduler_, sink, std::move(source));
}

const Feed* Link::FindFeed(const api::Key& collection) const {
  const auto found = feeds_.find(collection);
  return found == feeds_.end() ? nullptr : &found->second;
}

base::Task<> Link::Run() {
  for (int failures = 1;; ++failures) {
    transport_ = connect_(endpoint_);
    client::Response answer = co_await Probe();
    // A member that sheds load is still there.
    while (answer.Ok() || (answer.code == 429 && state_ == LinkState::kUp)) {
      if (state_ == LinkState::kUp) failures = 1;
      Enter(LinkState::kUp, "");
      co_await scheduler_.Sleep(500ms);
      co_await doubted_.WaitFor(scheduler_.Jitter(10s));
      answer = co_await Probe();
    }
    Enter(answer.code == 0 ? LinkState::kUnreachable : LinkState::kRefused, answer.Failure().message);
    feeds_.clear();
    transport_.reset();
    co_await scheduler_.Sleep(std::min<base::Duration>(answer.retry_after, 1min) +
                              scheduler_.Backoff(failures, 250ms, 8s));
  }
}

base::Task<client::Response> Link::Probe() {
  const base::Duration patience = 8s + extra_patience_();
  if (state_ != LinkState::kUp) co_return co_await AskReadiness(*transport_, patience);
  base::Signal ended(scheduler_);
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

void Link::Enter(LinkState state, std::string failure) {
  // The words may hold a duration or a port, and each change of them is a write to the store.
  if (state == state_) return;
  state_ = state;
  failure_ = std::move(failure);
  changed_();
}

}  // namespace kubefed::sync
