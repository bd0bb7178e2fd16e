#include "sync/member/member_watches.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {

class MemberWatches::CopyListing final : public Reflector::Listing {
 public:
  CopyListing(MemberWatches& owner, const Reflector& reflector) : owner_(owner), reflector_(reflector) {}

  void Add(const api::Json& object) override {
    const api::Key key = KeyOf(reflector_.Collection().resource, object);
    DesiredObjectPtr desired = owner_.fleet_.desired_state.Get(key);
    const uint64_t id = desired->id;
    listed_.insert_or_assign(id,
                             std::pair(std::move(desired), Observe(owner_.fleet_.federation, key, object)));
  }

  void Commit() override {
    for (const DesiredObjectPtr& desired : owner_.fleet_.desired_state.OfResource(
             reflector_.Collection().resource, reflector_.Collection().ns)) {
      Copy* known = owner_.cache_.Find(desired->id);
      if (const auto found = listed_.find(desired->id); found != listed_.end()) {
        Copy& copy = owner_.cache_.Open(desired);
        if (!copy.observed) {
          owner_.listener_.OnFirstListed(*desired);
          // Its field ownership does not show a drop, so it must be read before it counts as delivered.
          copy.lacks_fields = desired->had_dropped_fields;
        }
        MemberCache::OnListed(copy, std::move(found->second.second));
      } else if (known) {
        MemberCache::OnListed(*known, std::nullopt);
      }
    }
    if (reflector_.State() == ReflectorState::kLive) owner_.RecheckAll(reflector_);
  }

 private:
  MemberWatches& owner_;
  const Reflector& reflector_;
  std::unordered_map<uint64_t, std::pair<DesiredObjectPtr, ObservedCopy>> listed_;
};

MemberWatches::SideWatches::SideWatches(MemberWatches& owner)
    : fence(owner.connection_->Transport(), owner.fleet_.clock, owner.cluster_, owner.fleet_.hub_id,
            std::bind_front(&MemberWatches::OnFenceChanged, &owner)),
      autoscalers(owner.connection_->Transport(), owner.fleet_.clock, owner.cluster_,
                  std::bind_front(&MemberWatches::OnAutoscalerReleased, &owner)),
      taken_names(owner.connection_->Transport(), owner.fleet_.clock,
                  std::string(api::kOwnerLabel) + "!=" + owner.fleet_.federation.uid,
                  std::bind_front(&MemberWatches::OnTakenNameChanged, &owner)) {}

void MemberWatches::Connect(std::expected<client::Endpoint, std::string> endpoint) {
  if (endpoint && connection_ && connection_->Target() == *endpoint &&
      watched_namespaces_ == cluster_.namespaces)
    return;
  listener_.CancelRequests();
  highest_epoch_seen_ = SupersededBy();
  side_watches_.reset();
  connection_.reset();
  // What is outside the new rights can no longer be seen.
  if (std::exchange(watched_namespaces_, cluster_.namespaces) != cluster_.namespaces) cache_.Clear();
  if (endpoint) {
    connection_ = std::make_unique<MemberConnection>(fleet_.connect, fleet_.clock, std::move(*endpoint),
                                                     [this] { OnConnectionChanged(); });
    // When a large fleet connects at once, every handshake waits for the hub to do the others. To take that
    // for an outage would only start them all again.
    connection_->ExtendProbeTimeout(
        [this] { return std::chrono::milliseconds(20) * static_cast<int64_t>(fleet_.syncers); });
    connection_->Start();
  } else {
    credentials_error_ = endpoint.error();
  }
  NotifyStateChanged(true);
}

void MemberWatches::OnConnectionChanged() {
  listener_.CancelRequests();
  highest_epoch_seen_ = SupersededBy();
  connected_ = false;
  side_watches_ = IsUp() ? std::make_unique<SideWatches>(*this) : nullptr;
  WatchKinds();
  NotifyStateChanged(true);
}

void MemberWatches::OnFenceChanged() {
  const bool changed_hands = std::exchange(was_superseded_, IsSuperseded()) != IsSuperseded();
  if (changed_hands) {
    listener_.CancelRequests();
    for (const auto& [collection, reflector] : connection_->Reflectors()) RecheckAll(reflector);
  }
  if (side_watches_->fence.GetState() == Fence::State::kUnknown) connection_->ProbeSoon();
  NotifyStateChanged(changed_hands);
}

void MemberWatches::RecheckFence() {
  if (side_watches_) side_watches_->fence.OnClusterChanged();
}

void MemberWatches::NotifyStateChanged(bool affects_every_copy) {
  connected_ =
      connected_ || (side_watches_ && !std::ranges::contains(Reflectors() | std::views::values,
                                                             ReflectorState::kStarting, &Reflector::State));
  listener_.OnStateChanged(affects_every_copy);
}

void MemberWatches::WatchKinds() {
  if (!IsUp()) return;
  const std::string ours = std::string(api::kOwnerLabel) + "=" + fleet_.federation.uid;
  for (const auto& sent : fleet_.kinds) {
    const auto open = [&](const std::string& ns) {
      connection_->Open(*this, {.collection = {.resource = sent.first, .ns = ns},
                                .api_version = sent.second.api_version,
                                .label_selector = ours,
                                .metadata_only = !HasStatus(sent.first)});
    };
    if (cluster_.namespaces.empty()) open("");
    if (sent.second.namespaced) std::ranges::for_each(cluster_.namespaces, open);
  }
}

void MemberWatches::StopWatching(std::string_view resource) {
  if (!connection_) return;
  std::erase_if(connection_->Reflectors(), [&](const auto& item) { return item.first.resource == resource; });
  NotifyStateChanged(false);
}

// Once no autoscaler targets a copy, the count that the user declared is repaired like any other field.
void MemberWatches::OnAutoscalerReleased(const ScaleTarget* target) {
  std::vector<DesiredObjectPtr> desired_objects;
  if (target) {
    for (const auto& [resource, kind] : fleet_.kinds)
      desired_objects.push_back(fleet_.desired_state.Find({resource, target->ns, target->name}));
  } else {
    for (const auto& [id, copy] : cache_.Copies()) {
      if (copy.autoscaled) desired_objects.push_back(copy.desired);
    }
  }
  for (const DesiredObjectPtr& desired : desired_objects) {
    Copy* copy = desired && desired->object ? cache_.Find(desired->id) : nullptr;
    if (!copy || !copy->autoscaled) continue;
    const api::KindPtr kind = fleet_.renderer.KindOf(desired->latest);
    if (kind && side_watches_->autoscalers.IsScaled(*kind, desired->key).value_or(false)) continue;
    copy->needs_audit = true;
    listener_.Recheck(desired);
  }
}

void MemberWatches::OnTakenNameChanged(const api::Key& key, std::string_view version) {
  const DesiredObjectPtr desired = fleet_.desired_state.Find(key);
  Copy* copy = desired ? cache_.Find(desired->id) : nullptr;
  if (!copy || !copy->observed || !(version.empty() || IsOlder(copy->observed->version, version))) return;
  // An edit matters only to a Namespace's labels or to an adoption, and the member may make many.
  if (!version.empty() && key.resource != api::kNamespaces && desired->GetPolicies().Adoption() == Adopt::kNo)
    return;
  copy->needs_read = true;
  listener_.Recheck(desired);
}

std::unique_ptr<Reflector::Listing> MemberWatches::StartListing(const Reflector& reflector) {
  return std::make_unique<CopyListing>(*this, reflector);
}

void MemberWatches::Changed(const Reflector& reflector, const api::Json& object, bool deleted) {
  const DesiredObjectPtr desired = fleet_.desired_state.Get(KeyOf(reflector.Collection().resource, object));
  Copy& copy = cache_.Open(desired);
  if (deleted) {
    MemberCache::OnLeftWatch(copy, api::StringAt(object, {"metadata", "resourceVersion"}));
  } else {
    cache_.OnSeen(copy, object);
  }
  if (desired->key.resource == api::kDefinitions) {
    const auto instances = connection_->Reflectors().find({.resource = desired->key.name});
    if (instances != connection_->Reflectors().end()) instances->second.RetryNow();
  }
  listener_.OnCopyEvent(copy, deleted);
}

void MemberWatches::StateChanged(const Reflector& reflector) {
  if (reflector.State() == ReflectorState::kFailing) {
    connection_->ProbeSoon();
  } else {
    RecheckAll(reflector);
  }
  NotifyStateChanged(true);
}

void MemberWatches::InterruptionChanged(const Reflector& reflector) {
  if (!reflector.IsCurrent()) connection_->ProbeSoon();
}

bool MemberWatches::AwaitsKind(const Reflector& reflector) const {
  return std::ranges::any_of(
      fleet_.desired_state.OfResource(reflector.Collection().resource, reflector.Collection().ns),
      [this](const DesiredObjectPtr& desired) { return IntentFor(*desired, cluster_) == Intent::kWanted; });
}

void MemberWatches::RecheckAll(const Reflector& reflector) {
  for (const DesiredObjectPtr& desired :
       fleet_.desired_state.OfResource(reflector.Collection().resource, reflector.Collection().ns)) {
    // The watch on autoscalers went with the last connection.
    if (const Copy* copy = cache_.Find(desired->id); copy && copy->autoscaled)
      side_watches_->autoscalers.Watch(desired->key.ns);
    listener_.Recheck(desired);
  }
}

const Reflector* MemberWatches::ReflectorOf(const api::Key& key) const {
  return IsUp() ? connection_->FindReflector(CollectionIn(cluster_, key)) : nullptr;
}

const Reflector* MemberWatches::LiveReflectorOf(const api::Key& key) const {
  const Reflector* reflector = ReflectorOf(key);
  return reflector && reflector->State() == ReflectorState::kLive ? reflector : nullptr;
}

std::pair<Readiness, std::string> MemberWatches::GetReadiness() const {
  using enum Readiness;
  if (IsSuperseded()) {
    return {
        kSuperseded,
        fmt::format(
            "a hub that was restored from a backup has taken this member over, so this hub writes nothing "
            "to it or to DNS; `kubefed resume {}` takes it back",
            cluster_.name)};
  }
  if (!connection_) return {kCredentialsUnusable, credentials_error_};
  switch (connection_->State()) {
    case ConnectionState::kConnecting:
      return {kConnecting, "connecting"};
    case ConnectionState::kRefused:
      return {kClusterNotReady, connection_->Failure()};
    case ConnectionState::kUnreachable:
      return {kClusterNotReachable, connection_->Failure()};
    case ConnectionState::kUp:
      break;
  }
  const Fence& fence = side_watches_->fence;
  if (const std::optional<api::Status> failure = fence.Failure())
    return {kWatchFailing, "cannot read or write the hub's Lease: " + failure->message};
  // Trouble with one kind belongs to its copies. It is the member's only if no watch works.
  const auto reflectors = connection_->Reflectors() | std::views::values;
  const auto failing = std::ranges::find(reflectors, ReflectorState::kFailing, &Reflector::State);
  if (failing != reflectors.end() && !fence.IsWatching() &&
      !std::ranges::contains(reflectors, ReflectorState::kLive, &Reflector::State)) {
    const Reflector& reflector = *failing;
    return {kWatchFailing,
            fmt::format("cannot watch {}: {}", reflector.Collection().resource, reflector.Failure().message)};
  }
  if (!connected_ || fence.IsStarting()) return {kConnecting, "listing its copies"};
  return {kClusterReady, ""};
}

int64_t MemberWatches::SupersededBy() const {
  return std::max(
      {cluster_.superseded_by, highest_epoch_seen_, side_watches_ ? side_watches_->fence.HighestSeen() : 0});
}

bool MemberWatches::IsListed(bool strictly) const {
  return std::ranges::all_of(connection_->Reflectors() | std::views::values, [&](const Reflector& reflector) {
    return reflector.State() == ReflectorState::kLive || reflector.State() == ReflectorState::kUnserved ||
           (!strictly && reflector.KeepsFailing());
  });
}

}  // namespace kubefed::sync
