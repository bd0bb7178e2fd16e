#include "sync/connection/autoscaler_cache.h"

#include "sync/kinds/kind_rules.h"
#include "sync/policy/placement.h"

namespace kubefed::sync {

ScaleTarget ScaleTarget::Of(const api::Json& autoscaler) {
  const auto field = [&](std::string_view name) {
    return std::string(api::StringAt(autoscaler, {"spec", "scaleTargetRef", name}));
  };
  return {std::string(api::StringAt(autoscaler, {"metadata", "namespace"})), field("name"), field("kind"),
          field("apiVersion")};
}

bool ScaleTarget::Is(const api::Kind& of_kind, const api::Key& key) const {
  return ns == key.ns && name == key.name && kind == of_kind.name &&
         (api_version.empty() || of_kind.group.empty() || api_version.starts_with(of_kind.group + "/"));
}

class AutoscalerCache::Listing final : public Reflector::Listing {
 public:
  Listing(AutoscalerCache& cache, const Reflector& reflector) : cache_(cache), reflector_(reflector) {}

  void Add(const api::Json& object) override {
    listed_.emplace_back(KeyOf(std::string(kAutoscalers), object), ScaleTarget::Of(object));
  }

  void Commit() override {
    std::vector<api::Key> earlier;
    for (const auto& [key, target] : cache_.autoscalers_) {
      if (CollectionIn(cache_.cluster_, key) == reflector_.Collection()) earlier.push_back(key);
    }
    for (const api::Key& key : earlier) cache_.Remove(key);
    for (auto& [key, target] : listed_) cache_.Add(std::move(key), std::move(target));
    cache_.StateChanged(reflector_);
  }

 private:
  AutoscalerCache& cache_;
  const Reflector& reflector_;
  std::vector<std::pair<api::Key, ScaleTarget>> listed_;
};

void AutoscalerCache::Watch(const std::string& ns) {
  const api::Key collection = CollectionIn(cluster_, {.resource = std::string(kAutoscalers), .ns = ns});
  reflectors_.try_emplace(
      collection, transport_, clock_, static_cast<Reflector::Handler&>(*this),
      Reflector::Source{
          .collection = collection, .api_version = std::string(kAutoscalersVersion), .metadata_only = false});
}

std::optional<bool> AutoscalerCache::IsScaled(const api::Kind& kind, const api::Key& key) const {
  const auto reflector =
      reflectors_.find(CollectionIn(cluster_, {.resource = std::string(kAutoscalers), .ns = key.ns}));
  if (reflector == reflectors_.end() || !reflector->second.IsCurrent()) return std::nullopt;
  for (auto at = targets_.lower_bound({key.ns, key.name}); at != targets_.end() && at->name == key.name;
       ++at) {
    if (at->Is(kind, key)) return true;
  }
  return false;
}

void AutoscalerCache::Remove(const api::Key& autoscaler) {
  if (const auto node = autoscalers_.extract(autoscaler)) targets_.erase(node.mapped());
}

void AutoscalerCache::Add(api::Key autoscaler, ScaleTarget target) {
  Remove(autoscaler);
  autoscalers_.emplace(std::move(autoscaler), targets_.insert(std::move(target)));
}

std::unique_ptr<Reflector::Listing> AutoscalerCache::StartListing(const Reflector& reflector) {
  return std::make_unique<Listing>(*this, reflector);
}

void AutoscalerCache::Changed(const Reflector& /*reflector*/, const api::Json& object, bool deleted) {
  const api::Key key = KeyOf(std::string(kAutoscalers), object);
  const ScaleTarget target = ScaleTarget::Of(object);
  const auto known = autoscalers_.find(key);
  const ScaleTarget earlier = known == autoscalers_.end() ? target : *known->second;
  Remove(key);
  if (!deleted) Add(key, target);
  if (deleted || earlier != target) released_(&earlier);
}

void AutoscalerCache::StateChanged(const Reflector& reflector) {
  if (reflector.State() == ReflectorState::kLive) released_(nullptr);
}

}  // namespace kubefed::sync
