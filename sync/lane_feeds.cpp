// A lane's link and feeds: how news from the member reaches the ledger.
#include <algorithm>

#include "federation/api/names.h"
#include "sync/kind_rules.h"
#include "sync/lane.h"

namespace kubefed::sync {

class Lane::CopyListing final : public Feed::Listing {
 public:
  CopyListing(Lane& lane, const Feed& feed) : lane_(lane), feed_(feed) {}

  void Add(const api::Json& object) override {
    const api::Key key = KeyOf(feed_.Collection().resource, object);
    EntryPtr entry = lane_.fleet_.catalog.Intern(key);
    const uint64_t id = entry->id;
    listed_.insert_or_assign(id, std::pair(std::move(entry), Observe(lane_.fleet_.federation, key, object)));
  }

  void Commit() override {
    for (const EntryPtr& entry :
         lane_.fleet_.catalog.OfResource(feed_.Collection().resource, feed_.Collection().ns)) {
      Copy* known = lane_.ledger_.Find(entry->id);
      if (const auto found = listed_.find(entry->id); found != listed_.end()) {
        if (!known || !known->observed) lane_.unswept_.push_back(entry->id);
        Ledger::Listed(lane_.ledger_.Open(entry), std::move(found->second.second));
      } else if (known) {
        Ledger::Listed(*known, std::nullopt);
      }
    }
    lane_.listed_.Notify();
    if (feed_.State() == FeedState::kLive) lane_.ConsiderAll(feed_);
  }

 private:
  Lane& lane_;
  const Feed& feed_;
  std::unordered_map<uint64_t, std::pair<EntryPtr, Observed>> listed_;
};

// When an autoscaler goes, or may have gone unseen, the count that the user declared holds again.
class Lane::AutoscalerSink final : public Feed::Sink {
 public:
  explicit AutoscalerSink(Lane& lane) : lane_(lane) {}

  std::unique_ptr<Feed::Listing> StartListing(const Feed&) override {
    return std::make_unique<Recheck>(lane_);
  }
  void Changed(const Feed&, const api::Json& object, bool deleted) override {
    if (deleted) lane_.RecheckAutoscaled(std::string(api::StringAt(object, {"metadata", "namespace"})));
  }
  void StateChanged(const Feed&) override {}

 private:
  struct Recheck final : Feed::Listing {
    explicit Recheck(Lane& owner) : lane(owner) {}
    void Add(const api::Json&) override {}
    void Commit() override { lane.RecheckAutoscaled(""); }
    Lane& lane;
  };

  Lane& lane_;
};

void Lane::SetAccess(Access access) {
  auto* endpoint = std::get_if<client::Endpoint>(&access);
  if (endpoint && link_ && link_->Target() == *endpoint && watched_namespaces_ == cluster_.namespaces) return;
  CancelVisits();
  link_.reset();
  // What is outside the new rights can no longer be seen.
  if (std::exchange(watched_namespaces_, cluster_.namespaces) != cluster_.namespaces) ledger_.Clear();
  if (endpoint) {
    link_ = std::make_unique<Link>(fleet_.connect, fleet_.scheduler, std::move(*endpoint),
                                   [this] { LinkChanged(); });
    // When a large fleet connects at once, every handshake waits for the hub to do the others. To take that
    // for an outage would only start them all again.
    link_->AddPatience([this] { return std::chrono::milliseconds(20) * static_cast<int64_t>(fleet_.lanes); });
    link_->Start();
  } else {
    access_failure_ = std::get<std::string>(access);
  }
  fleet_.on_health(cluster_.name);
  fleet_.on_fleet();
}

void Lane::LinkChanged() {
  CancelVisits();
  OpenFeeds();
  CountRemovalsOnJoin();
  fleet_.on_health(cluster_.name);
  fleet_.on_fleet();
}

void Lane::CancelVisits() {
  visits_.Cancel();
  for (const uint64_t id : queue_.Clear()) ledger_.Find(id)->unsure = true;
  parked_.clear();
  window_ = Window();
  busy_.reset();
  server_errors_ = 0;
}

void Lane::OpenFeeds() {
  if (!IsUp()) return;
  const std::string ours = std::string(api::kOwnerLabel) + "=" + fleet_.federation.uid;
  for (const auto& sent : fleet_.kinds) {
    const auto open = [&](const std::string& ns) {
      link_->Open(*this, {.collection = {.resource = sent.first, .ns = ns},
                          .api_version = sent.second.api_version,
                          .label_selector = ours,
                          .metadata_only = !HasStatus(sent.first)});
    };
    if (cluster_.namespaces.empty()) open("");
    if (sent.second.namespaced) std::ranges::for_each(cluster_.namespaces, open);
  }
}

void Lane::WatchAutoscalers(const api::Key& target) {
  if (!autoscaler_sink_) autoscaler_sink_ = std::make_unique<AutoscalerSink>(*this);
  link_->OpenAside(*autoscaler_sink_,
                   {.collection = CollectionOf({.resource = std::string(kAutoscalers), .ns = target.ns}),
                    .api_version = std::string(kAutoscalersVersion)});
}

void Lane::RecheckAutoscaled(const std::string& ns) {
  for (const EntryPtr& entry : ns.empty() ? fleet_.catalog.All() : fleet_.catalog.InNamespace(ns)) {
    Copy* copy = ledger_.Find(entry->id);
    if (!copy || !copy->autoscaled) continue;
    copy->audit = true;
    Consider(entry);
  }
}

std::unique_ptr<Feed::Listing> Lane::StartListing(const Feed& feed) {
  return std::make_unique<CopyListing>(*this, feed);
}

void Lane::Changed(const Feed& feed, const api::Json& object, bool deleted) {
  const EntryPtr entry = fleet_.catalog.Intern(KeyOf(feed.Collection().resource, object));
  Copy& copy = ledger_.Open(entry);
  if (deleted) {
    ledger_.Vanished(copy, api::StringAt(object, {"metadata", "resourceVersion"}));
  } else {
    ledger_.Saw(copy, object);
  }
  if (entry->key.resource == api::kDefinitions) {
    const auto instances = link_->Feeds().find({.resource = entry->key.name});
    if (instances != link_->Feeds().end()) instances->second.Nudge();
  }
  // A copy that fails, or that a rival keeps changing, sits out its back-off whatever the member does to it.
  const bool backing_off =
      queue_.IsDelayed(entry->id) && copy.problem && copy.problem->state != api::CopyState::kPending;
  if (deleted || !backing_off) Consider(entry);
  fleet_.on_copy(*entry);
}

void Lane::StateChanged(const Feed& feed) {
  if (feed.State() == FeedState::kFailing) {
    link_->ProbeSoon();
  } else {
    ConsiderAll(feed);
  }
  CountRemovalsOnJoin();
  fleet_.on_health(cluster_.name);
  fleet_.on_fleet();
}

void Lane::ConsiderAll(const Feed& feed) {
  for (const EntryPtr& entry : fleet_.catalog.OfResource(feed.Collection().resource, feed.Collection().ns)) {
    // The watch on autoscalers went with the last link.
    if (const Copy* copy = ledger_.Find(entry->id); copy && copy->autoscaled) WatchAutoscalers(entry->key);
    Consider(entry);
  }
}

api::Key Lane::CollectionOf(const api::Key& key) const {
  return {.resource = key.resource, .ns = cluster_.namespaces.empty() ? "" : key.ns};
}

const Feed* Lane::FeedOf(const api::Key& key) const {
  return IsUp() ? link_->FindFeed(CollectionOf(key)) : nullptr;
}

const Feed* Lane::LiveFeedOf(const api::Key& key) const {
  const Feed* feed = FeedOf(key);
  return feed && feed->State() == FeedState::kLive ? feed : nullptr;
}

}  // namespace kubefed::sync
