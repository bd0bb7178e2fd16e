#pragma once

#include <map>
#include <set>

#include "sync/connection/reflector.h"

namespace kubefed::sync {

// Watches a member's own objects whose names our copies need, which the watches on our label do not show. So
// a name that becomes free is noticed at once, and thousands of conflicts cost no polling.
class TakenNames final : Reflector::Handler {
 public:
  // `changed` gets the resourceVersion of the object under such a name, which is empty if there is none.
  TakenNames(client::Transport& transport, base::Clock& clock, std::string label_selector,
             std::function<void(const api::Key&, std::string_view version)> changed)
      : transport_(transport),
        clock_(clock),
        label_selector_(std::move(label_selector)),
        changed_(std::move(changed)) {}

  // `copies` is the reflector of our copies of that kind. Returns whether the name was being watched already,
  // so that no change can have been missed.
  bool Add(const api::Key& key, const Reflector& copies);
  bool Remove(const api::Key& key) { return keys_.erase(key) > 0; }
  // Ends the watches that no name needs. Never call it from `changed`.
  void CloseUnused();

 private:
  class Listing;

  [[nodiscard]] std::vector<api::Key> KeysIn(const api::Key& collection, size_t most = SIZE_MAX) const;

  std::unique_ptr<Reflector::Listing> StartListing(const Reflector& reflector) override;
  void Changed(const Reflector& reflector, const api::Json& object, bool deleted) override;
  void StateChanged(const Reflector& /*reflector*/) override {}

  client::Transport& transport_;
  base::Clock& clock_;
  std::string label_selector_;
  std::function<void(const api::Key&, std::string_view)> changed_;
  std::set<api::Key> keys_;
  std::map<api::Key, Reflector> reflectors_;
};

}  // namespace kubefed::sync
