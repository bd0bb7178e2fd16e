#pragma once

#include <expected>

#include "sync/desired/epoch.h"
#include "sync/member/fleet.h"
#include "sync/member/member_health.h"
#include "sync/policy/schedule.h"
#include "sync/reconciler/observed_copy.h"

namespace kubefed::sync {

// Keeps one member's copies as the hub wants them. It only reads the desired state, and its own state is
// hidden: it signals through the Fleet that a report has changed, and gives reports as values. Syncers never
// wait for each other.
class MemberSyncer {
 public:
  // What is known of the object under one key in the member.
  struct CopySnapshot {
    std::optional<ObservedCopy> observed;
    // As in Copy.
    uint64_t settled_digest = 0;
    bool lacks_fields = false;
  };
  struct QueueDepth {
    size_t active = 0;  // Ready, or being reconciled.
    size_t delayed = 0;
  };

  MemberSyncer(Fleet& fleet, api::Cluster cluster, UnconfirmedCopies unconfirmed);
  ~MemberSyncer();

  void SetCluster(api::Cluster cluster);
  // The error says why the member's credentials cannot be used.
  void SetEndpoint(std::expected<client::Endpoint, std::string> endpoint);
  void OnKindAdded();
  void OnKindRemoved(std::string_view resource);
  void OnDesiredChanged(const DesiredObjectPtr& desired);

  [[nodiscard]] const api::Cluster& Cluster() const;
  // Null without usable credentials.
  [[nodiscard]] const client::Endpoint* Target() const;
  [[nodiscard]] bool IsUp() const;
  // Another hub has taken the member over.
  [[nodiscard]] bool IsSuperseded() const;
  [[nodiscard]] MemberHealth GetHealth() const;
  [[nodiscard]] QueueDepth GetQueueDepth() const;
  // By resource, of those that it watches. Only while it is up.
  [[nodiscard]] api::StringMap ServedVersions() const;
  [[nodiscard]] UnconfirmedCopies Unconfirmed() const;
  [[nodiscard]] std::set<api::Key> UnconfirmedKeys() const;

  // With a reason only if `explain`.
  [[nodiscard]] SyncStatus StatusOf(const DesiredObject& desired, bool explain) const;
  // For an object that selects the member.
  [[nodiscard]] MemberReport ReportFor(const DesiredObject& desired) const;
  // What the member's controllers last said of the copy.
  [[nodiscard]] StatusReportPtr ReportOf(const DesiredObject& desired) const;
  // None if the member neither has the key nor is about to get it.
  [[nodiscard]] std::optional<CopySnapshot> SnapshotOf(const DesiredObject& desired) const;
  // Calls `visit` for each key that has a snapshot.
  void ForEachCopy(const std::function<void(const DesiredObject&)>& visit) const;
  // Whether every kind is being watched, so that every copy that is wanted has a snapshot.
  [[nodiscard]] bool HasListedAll() const;
  // Whether the member, watched since `since` or longer, holds no copy of the deleted object.
  [[nodiscard]] bool IsCleanOf(const DesiredObject& desired, const TrackedTombstone& tracked,
                               base::Instant since) const;
  // Whether the member can be reached and may still hold a copy that it is to lose.
  [[nodiscard]] bool IsRemoving(const DesiredObject& desired) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// By cluster.
using MemberSyncers = std::map<std::string, MemberSyncer, std::less<>>;

}  // namespace kubefed::sync
