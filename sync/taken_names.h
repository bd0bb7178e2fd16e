#pragma once

#include <map>
#include <set>

#include "sync/feed.h"

namespace kubefed::sync {

// Watches a member's own objects whose names our copies need, which the watches on our label do not show. So
// a name that becomes free is noticed at once, and thousands of conflicts cost no polling.
class TakenNames final : Feed::Sink {
 public:
  // `changed` gets the resourceVersion of the object under such a name, which is empty if there is none.
  TakenNames(client::Transport& transport, base::Scheduler& scheduler, std::string label_selector,
             std::function<void(const api::Key&, std::string_view version)> changed)
      : transport_(transport),
        scheduler_(scheduler),
        label_selector_(std::move(label_selector)),
        changed_(std::move(changed)) {}

  // `copies` is the feed of our copies of that kind. Returns whether the name was being watched already, so
  // that no change can have been missed.
  bool Add(const api::Key& key, const Feed& copies);
  bool Remove(const api::Key& key) { return keys_.erase(key) > 0; }
  // Ends the watches that no name needs. Never call it from `changed`.
  void CloseUnused();

 private:
  class Listing;

  [[nodiscard]] std::vector<api::Key> KeysIn(const api::Key& collection, size_t most = SIZE_MAX) const;

  std::unique_ptr<Feed::Listing> StartListing(const Feed& feed) override;
  void Changed(const Feed& feed, const api::Json& object, bool deleted) override;
  void StateChanged(const Feed& /*feed*/) override {}

  client::Transport& transport_;
  base::Scheduler& scheduler_;
  std::string label_selector_;
  std::function<void(const api::Key&, std::string_view)> changed_;
  std::set<api::Key> keys_;
  std::map<api::Key, Feed> feeds_;
};

}  // namespace kubefed::sync
