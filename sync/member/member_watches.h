#pragma once

#include <expected>

#include "sync/connection/autoscaler_cache.h"
#include "sync/connection/fence.h"
#include "sync/connection/member_connection.h"
#include "sync/connection/taken_names.h"
#include "sync/member/fleet.h"
#include "sync/member/member_health.h"
#include "sync/reconciler/member_cache.h"

namespace kubefed::sync {

// The connection to one member and all that is watched through it. It keeps the member's cache current, and
// writes nothing but the hub's Lease.
class MemberWatches final : Reflector::Handler {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // The connection is about to close, or another hub has taken the member over.
    virtual void CancelRequests() = 0;
    // Readiness, the fence, or the state of a watch may have changed.
    virtual void OnStateChanged(bool affects_every_copy) = 0;
    // The copy may need other work than it did.
    virtual void Recheck(const DesiredObjectPtr& desired) = 0;
    // A watch event is in the cache.
    virtual void OnCopyEvent(const Copy& copy, bool deleted) = 0;
    // A list has shown a copy that this hub has not read since it started.
    virtual void OnFirstListed(const DesiredObject& desired) = 0;
  };

  MemberWatches(const Fleet& fleet, const api::Cluster& cluster, MemberCache& cache, Listener& listener)
      : fleet_(fleet), cluster_(cluster), cache_(cache), listener_(listener) {}

  // Connects again, unless the endpoint and the Cluster's namespaces are as they were. The error says why the
  // credentials cannot be used.
  void Connect(std::expected<client::Endpoint, std::string> endpoint);
  // Starts a watch for each of the fleet's kinds that has none.
  void WatchKinds();
  void StopWatching(std::string_view resource);
  // The Cluster's epoch or pause has changed.
  void RecheckFence();
  // A request has failed as if the member were gone.
  void ProbeSoon() { connection_->ProbeSoon(); }
  // A copy has begun to wait for a kind that the member does not serve.
  void AwaitKind(const Reflector& reflector) {
    connection_->Reflectors().at(reflector.Collection()).WakeIfIdle();
  }

  // Null without usable credentials.
  [[nodiscard]] const client::Endpoint* Target() const {
    return connection_ ? &connection_->Target() : nullptr;
  }
  [[nodiscard]] bool IsUp() const { return connection_ && connection_->State() == ConnectionState::kUp; }
  [[nodiscard]] bool IsConnecting() const {
    return connection_ && connection_->State() == ConnectionState::kConnecting;
  }
  [[nodiscard]] std::pair<Readiness, std::string> GetReadiness() const;
  // The highest epoch that another hub is known to have recorded in the member.
  [[nodiscard]] int64_t SupersededBy() const;
  [[nodiscard]] bool IsSuperseded() const { return SupersededBy() > cluster_.epoch; }
  // These are null unless the member is up.
  [[nodiscard]] const Fence* GetFence() const { return side_watches_ ? &side_watches_->fence : nullptr; }
  [[nodiscard]] TakenNames* GetTakenNames() { return side_watches_ ? &side_watches_->taken_names : nullptr; }
  [[nodiscard]] const Reflector* ReflectorOf(const api::Key& key) const;
  [[nodiscard]] const Reflector* LiveReflectorOf(const api::Key& key) const;
  // These need the member to be up.
  [[nodiscard]] client::Transport& Transport() { return connection_->Transport(); }
  [[nodiscard]] AutoscalerCache& Autoscalers() { return side_watches_->autoscalers; }
  [[nodiscard]] const std::map<api::Key, Reflector>& Reflectors() const { return connection_->Reflectors(); }
  // Whether every kind has been listed, or is not served. With `strictly` false, one that keeps failing
  // counts too.
  [[nodiscard]] bool IsListed(bool strictly) const;

 private:
  class CopyListing;
  // The watches beside those on our copies. They last while the member is up.
  struct SideWatches {
    explicit SideWatches(MemberWatches& owner);
    Fence fence;
    AutoscalerCache autoscalers;
    TakenNames taken_names;
  };

  void NotifyStateChanged(bool affects_every_copy);
  void RecheckAll(const Reflector& reflector);
  void OnConnectionChanged();
  void OnFenceChanged();
  void OnAutoscalerReleased(const ScaleTarget* target);
  void OnTakenNameChanged(const api::Key& key, std::string_view version);
  std::unique_ptr<Reflector::Listing> StartListing(const Reflector& reflector) override;
  void Changed(const Reflector& reflector, const api::Json& object, bool deleted) override;
  void StateChanged(const Reflector& reflector) override;
  void InterruptionChanged(const Reflector& reflector) override;
  [[nodiscard]] bool AwaitsKind(const Reflector& reflector) const override;

  const Fleet& fleet_;
  const api::Cluster& cluster_;
  MemberCache& cache_;
  Listener& listener_;
  // Every kind has been listed or has failed since the member came up, so a new kind no longer makes it
  // unready.
  bool connected_ = false;
  // The highest epoch that any connection has shown, until the Cluster's status has it.
  int64_t highest_epoch_seen_ = 0;
  bool was_superseded_ = false;
  std::string credentials_error_;
  std::vector<std::string> watched_namespaces_;
  std::unique_ptr<MemberConnection> connection_;
  std::unique_ptr<SideWatches> side_watches_;
};

}  // namespace kubefed::sync
