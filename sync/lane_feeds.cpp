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
        Copy& copy = lane_.ledger_.Open(entry);
        if (!copy.observed) {
          lane_.unswept_.push_back(entry->id);
          // Its field ownership does not show a drop, so it must be read before it counts as delivered.
          copy.lacks_fields = entry->had_dropped_fields;
        }
        Ledger::Listed(copy, std::move(found->second.second));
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

Lane::Watches::Watches(Lane& lane)
    : fence(lane.link_->Transport(), lane.fleet_.scheduler, lane.cluster_, lane.fleet_.hub_id,
            std::bind_front(&Lane::FenceChanged, &lane)),
      autoscalers(lane.link_->Transport(), lane.fleet_.scheduler, lane.cluster_,
                  std::bind_front(&Lane::AutoscalerReleased, &lane)),
      taken_names(lane.link_->Transport(), lane.fleet_.scheduler,
                  std::string(api::kOwnerLabel) + "!=" + lane.fleet_.federation.uid,
                  std::bind_front(&Lane::TakenNameChanged, &lane)) {}

void Lane::SetAccess(Access access) {
  auto* endpoint = std::get_if<client::Endpoint>(&access);
  if (endpoint && link_ && link_->Target() == *endpoint && watched_namespaces_ == cluster_.namespaces) return;
  CancelVisits();
  highest_epoch_seen_ = SupersededBy();
  watches_.reset();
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
  highest_epoch_seen_ = SupersededBy();
  connected_ = false;
  watches_ = IsUp() ? std::make_unique<Watches>(*this) : nullptr;
  OpenFeeds();
  ReviewListing();
  fleet_.on_health(cluster_.name);
  fleet_.on_fleet();
}

void Lane::FenceChanged() {
  if (std::exchange(was_superseded_, IsSuperseded()) != IsSuperseded()) {
    CancelVisits();
    for (const auto& [collection, feed] : link_->Feeds()) ConsiderAll(feed);
    fleet_.on_fleet();
  }
  if (watches_->fence.GetState() == Fence::State::kUnknown) link_->ProbeSoon();
  ReviewListing();
  work_arrived_.Notify();
  fleet_.on_health(cluster_.name);
}

void Lane::CancelVisits() {
  visits_.Cancel();
  for (const uint64_t id : queue_.Clear()) ledger_.Find(id)->unsure = true;
  parked_.clear();
  busy_.reset();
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

void Lane::CloseFeeds(std::string_view resource) {
  if (!link_) return;
  std::erase_if(link_->Feeds(), [&](const auto& item) { return item.first.resource == resource; });
  ReviewListing();
  fleet_.on_health(cluster_.name);
}

// The count that the user declared holds again.
void Lane::AutoscalerReleased(const ScaleTarget* target) {
  std::vector<EntryPtr> entries;
  if (target) {
    for (const auto& [resource, kind] : fleet_.kinds)
      entries.push_back(fleet_.catalog.Find({resource, target->ns, target->name}));
  } else {
    for (const auto& [id, copy] : ledger_.Copies()) {
      if (copy.autoscaled) entries.push_back(copy.entry);
    }
  }
  for (const EntryPtr& entry : entries) {
    Copy* copy = entry && entry->object ? ledger_.Find(entry->id) : nullptr;
    if (!copy || !copy->autoscaled) continue;
    const api::KindPtr kind = fleet_.renderer.KindOf(entry->plain);
    if (kind && watches_->autoscalers.IsScaled(*kind, entry->key).value_or(false)) continue;
    copy->audit = true;
    Consider(entry);
  }
}

void Lane::TakenNameChanged(const api::Key& key, std::string_view version) {
  const EntryPtr entry = fleet_.catalog.Find(key);
  Copy* copy = entry ? ledger_.Find(entry->id) : nullptr;
  if (!copy || !copy->observed || !(version.empty() || IsOlder(copy->observed->version, version))) return;
  // An edit matters only to a Namespace's labels or to an adoption, and the member may make many.
  if (!version.empty() && key.resource != api::kNamespaces && entry->Adoption() == Adopt::kNo) return;
  copy->unsure = true;
  Consider(entry);
}

std::unique_ptr<Feed::Listing> Lane::StartListing(const Feed& feed) {
  return std::make_unique<CopyListing>(*this, feed);
}

void Lane::Changed(const Feed& feed, const api::Json& object, bool deleted) {
  const EntryPtr entry = fleet_.catalog.Intern(KeyOf(feed.Collection().resource, object));
  Copy& copy = ledger_.Open(entry);
  if (deleted) {
    Ledger::Vanished(copy, api::StringAt(object, {"metadata", "resourceVersion"}));
  } else {
    ledger_.Saw(copy, object);
    if (fleet_.scheduler.Now() < older_hub_may_write_until_ && ledger_.NoteLateArrival(copy))
      fleet_.on_health(cluster_.name);
  }
  if (entry->key.resource == api::kDefinitions) {
    const auto instances = link_->Feeds().find({.resource = entry->key.name});
    if (instances != link_->Feeds().end()) instances->second.Nudge();
  }
  // A copy that fails, or that a rival keeps changing, sits out its back-off whatever the member does to it.
  const bool backing_off =
      queue_.IsDelayed(*entry) && copy.problem && copy.problem->state != api::CopyState::kPending;
  if (deleted || !backing_off) Consider(entry);
  fleet_.on_copy(*entry);
}

void Lane::StateChanged(const Feed& feed) {
  if (feed.State() == FeedState::kFailing) {
    link_->ProbeSoon();
  } else {
    ConsiderAll(feed);
  }
  ReviewListing();
  fleet_.on_health(cluster_.name);
  fleet_.on_fleet();
}

void Lane::InterruptionChanged(const Feed& feed) {
  if (!feed.IsCurrent()) link_->ProbeSoon();
}

bool Lane::AwaitsKind(const Feed& feed) const {
  return std::ranges::any_of(
      fleet_.catalog.OfResource(feed.Collection().resource, feed.Collection().ns),
      [this](const EntryPtr& entry) { return ledger_.WishFor(*entry) == Wish::kWanted; });
}

void Lane::ConsiderAll(const Feed& feed) {
  for (const EntryPtr& entry : fleet_.catalog.OfResource(feed.Collection().resource, feed.Collection().ns)) {
    // The watch on autoscalers went with the last link.
    if (const Copy* copy = ledger_.Find(entry->id); copy && copy->autoscaled)
      watches_->autoscalers.Watch(entry->key.ns);
    Consider(entry);
  }
}

const Feed* Lane::FeedOf(const api::Key& key) const {
  return IsUp() ? link_->FindFeed(CollectionIn(cluster_, key)) : nullptr;
}

const Feed* Lane::LiveFeedOf(const api::Key& key) const {
  const Feed* feed = FeedOf(key);
  return feed && feed->State() == FeedState::kLive ? feed : nullptr;
}

}  // namespace kubefed::sync
