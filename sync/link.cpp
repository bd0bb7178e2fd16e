#include "sync/link.h"

namespace kubefed::sync {

using namespace std::chrono_literals;

Link::Link(const client::Connector& connect, base::Scheduler& scheduler, client::Endpoint endpoint,
           std::function<void()> changed)
    : connect_(connect),
      scheduler_(scheduler),
      endpoint_(std::move(endpoint)),
      changed_(std::move(changed)),
      doubted_(scheduler) {}

void Link::Open(std::map<api::Key, Feed>& feeds, Feed::Sink& sink, Feed::Source source) {
  const api::Key collection = source.collection;
  feeds.try_emplace(collection, *transport_, scheduler_, sink, std::move(source));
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
    asides_.clear();
    transport_.reset();
    co_await scheduler_.Sleep(std::min<base::Duration>(answer.retry_after, 1min) +
                              scheduler_.Backoff(failures, 250ms, 8s));
  }
}

base::Task<client::Response> Link::Probe() {
  return transport_->Send({.target = "/readyz", .accept = "*/*", .timeout = 8s + extra_patience_()});
}

void Link::Enter(LinkState state, std::string failure) {
  // The words may hold a duration or a port, and each change of them is a write to the store.
  if (state == state_) return;
  state_ = state;
  failure_ = std::move(failure);
  changed_();
}

}  // namespace kubefed::sync
