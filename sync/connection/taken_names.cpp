#include "sync/connection/taken_names.h"

namespace kubefed::sync {

class TakenNames::Listing final : public Reflector::Listing {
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

bool TakenNames::Add(const api::Key& key, const Reflector& copies) {
  const bool is_new = keys_.insert(key).second;
  const auto reflector = reflectors_.try_emplace(copies.Collection(), transport_, clock_,
                                                 static_cast<Reflector::Handler&>(*this),
                                                 Reflector::Source{.collection = copies.Collection(),
                                                                   .api_version = copies.ApiVersion(),
                                                                   .label_selector = label_selector_});
  return !is_new && reflector.first->second.State() == ReflectorState::kLive;
}

void TakenNames::CloseUnused() {
  std::erase_if(reflectors_, [this](const auto& reflector) { return KeysIn(reflector.first, 1).empty(); });
}

std::vector<api::Key> TakenNames::KeysIn(const api::Key& collection, size_t most) const {
  std::vector<api::Key> keys;
  for (auto at = keys_.lower_bound(collection); at != keys_.end() && keys.size() < most; ++at) {
    if (at->resource != collection.resource || (!collection.ns.empty() && at->ns != collection.ns)) break;
    keys.push_back(*at);
  }
  return keys;
}

std::unique_ptr<Reflector::Listing> TakenNames::StartListing(const Reflector& reflector) {
  return std::make_unique<Listing>(*this, reflector.Collection());
}

void TakenNames::Changed(const Reflector& reflector, const api::Json& object, bool deleted) {
  const api::Key key = KeyOf(reflector.Collection().resource, object);
  if (keys_.contains(key))
    changed_(key, deleted ? "" : api::StringAt(object, {"metadata", "resourceVersion"}));
}

}  // namespace kubefed::sync
