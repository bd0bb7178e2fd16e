#include "sync/taken_names.h"

#include "sync/observed.h"

namespace kubefed::sync {

class TakenNames::Listing final : public Feed::Listing {
 public:
  Listing(TakenNames& names, const api::Key& collection) : names_(names), collection_(collection) {
    // A name that is added later may have been passed already. Its own retry covers it.
    for (api::Key& key : names.KeysIn(collection)) versions_.emplace(std::move(key), "");
  }

  void Add(const api::Json& object) override {
    const auto found = versions_.find(KeyOf(collection_.resource, object));
    if (found != versions_.end()) found->second = api::StringAt(object, {"metadata", "resourceVersion"});
  }

  void Commit() override {
    for (const auto& [key, version] : versions_) names_.changed_(key, version);
  }

 private:
  TakenNames& names_;
  const api::Key& collection_;
  std::map<api::Key, std::string> versions_;
};

bool TakenNames::Add(const api::Key& key, const Feed& copies) {
  const bool is_new = keys_.insert(key).second;
  const auto feed =
      feeds_.try_emplace(copies.Collection(), transport_, scheduler_, static_cast<Feed::Sink&>(*this),
                         Feed::Source{.collection = copies.Collection(),
                                      .api_version = copies.ApiVersion(),
                                      .label_selector = label_selector_});
  return !is_new && feed.first->second.State() == FeedState::kLive;
}

void TakenNames::CloseUnused() {
  std::erase_if(feeds_, [this](const auto& feed) { return KeysIn(feed.first, 1).empty(); });
}

std::vector<api::Key> TakenNames::KeysIn(const api::Key& collection, size_t most) const {
  std::vector<api::Key> keys;
  for (auto at = keys_.lower_bound(collection); at != keys_.end() && keys.size() < most; ++at) {
    if (at->resource != collection.resource || (!collection.ns.empty() && at->ns != collection.ns)) break;
    keys.push_back(*at);
  }
  return keys;
}

std::unique_ptr<Feed::Listing> TakenNames::StartListing(const Feed& feed) {
  return std::make_unique<Listing>(*this, feed.Collection());
}

void TakenNames::Changed(const Feed& feed, const api::Json& object, bool deleted) {
  const api::Key key = KeyOf(feed.Collection().resource, object);
  if (keys_.contains(key))
    changed_(key, deleted ? "" : api::StringAt(object, {"metadata", "resourceVersion"}));
}

}  // namespace kubefed::sync
