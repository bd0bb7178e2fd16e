#pragma once

#include <map>

#include "sync/feed.h"

namespace kubefed::sync {

enum class LinkState {
  kConnecting,
  kUp,
  // It answers, but refuses us or says that it is not ready.
  kRefused,
  kUnreachable,
};

// The connection to one member, and the feeds on it. If the member does not answer a probe, both are dropped.
// If it answers on a new connection only, the old ones are closed, and the feeds resume.
class Link {
 public:
  // `changed` runs at each change of state, and before a transport is destroyed.
  Link(const client::Connector& connect, base::Scheduler& scheduler, client::Endpoint endpoint,
       std::function<void()> changed);

  // Lets each probe take this much longer.
  void AddPatience(std::function<base::Duration()> extra) { extra_patience_ = std::move(extra); }
  void Start() { running_.Spawn(Run()); }
  // Something failed as if the member were gone.
  void ProbeSoon() { doubted_.Notify(); }
  // While the link is up. Does nothing if the collection has a feed.
  void Open(Feed::Sink& sink, Feed::Source source);

  [[nodiscard]] const client::Endpoint& Target() const { return endpoint_; }
  [[nodiscard]] LinkState State() const { return state_; }
  [[nodiscard]] const std::string& Failure() const { return failure_; }
  [[nodiscard]] client::Transport& Transport() { return *transport_; }
  // Only while the link is up are there any.
  [[nodiscard]] std::map<api::Key, Feed>& Feeds() { return feeds_; }
  [[nodiscard]] const Feed* FindFeed(const api::Key& collection) const;

 private:
  base::Task<> Run();
  base::Task<client::Response> Probe();
  void Enter(LinkState state, std::string failure);

  const client::Connector& connect_;
  base::Scheduler& scheduler_;
  client::Endpoint endpoint_;
  std::function<void()> changed_;
  std::function<base::Duration()> extra_patience_ = [] { return base::Duration(); };
  LinkState state_ = LinkState::kConnecting;
  std::string failure_;
  base::Signal doubted_;
  std::unique_ptr<client::Transport> transport_;
  std::map<api::Key, Feed> feeds_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
