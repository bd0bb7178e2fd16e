#pragma once

#include <set>
#include <variant>

#include "federation/base/metrics.h"
#include "federation/base/slots.h"
#include "sync/fence.h"
#include "sync/health.h"
#include "sync/history.h"
#include "sync/link.h"
#include "sync/member_queue.h"
#include "sync/taken_names.h"
#include "sync/visit.h"

namespace kubefed::sync {

struct SentKind {
  std::string api_version;
  bool namespaced = true;
};
// By resource.
using SentKinds = std::map<std::string, SentKind, std::less<>>;

// What all lanes have in common.
struct Fleet {
  const Federation& federation;
  Catalog& catalog;
  Renderer& renderer;
  base::Scheduler& scheduler;
  client::Connector connect;
  SentKinds kinds;
  size_t lanes = 0;
  // The UID of the hub's federation-system, which names its Lease.
  std::string hub_id;
  // Each lane holds one while it has a visit under way.
  base::Slots busy;
  base::Histogram delivery_times;
  std::function<void(const std::string& cluster)> on_health;
  // Something bears on every copy in a member, or on one.
  std::function<void()> on_fleet;
  std::function<void(const Entry& entry)> on_copy;
  std::function<void(Entry& entry)> on_dropped_fields;
  std::function<void(const Entry& entry, const std::string& cluster, const Problem& problem)> on_problem;
};

// How to reach a member, or why that is not known.
using Access = std::variant<client::Endpoint, std::string>;

// Owns one member: its link, what it holds, its queue and its back-off. Lanes never wait for each other.
class Lane final : Feed::Sink {
 public:
  Lane(Fleet& fleet, api::Cluster cluster, UnconfirmedCopies unconfirmed);

  void SetCluster(api::Cluster cluster);
  void SetAccess(Access access);
  // The fleet has a new kind.
  void OpenFeeds();
  // No lane has anything of this kind left.
  void CloseFeeds(std::string_view resource);
  // The hub's side of the entry has changed.
  void Touch(const EntryPtr& entry);

  [[nodiscard]] const api::Cluster& Cluster() const { return cluster_; }
  // Null without usable credentials.
  [[nodiscard]] const client::Endpoint* Target() const { return link_ ? &link_->Target() : nullptr; }
  [[nodiscard]] bool IsUp() const { return link_ && link_->State() == LinkState::kUp; }
  // Another hub has taken the member over.
  [[nodiscard]] bool IsSuperseded() const { return SupersededBy() > cluster_.epoch; }
  [[nodiscard]] const Ledger& Holdings() const { return ledger_; }
  [[nodiscard]] const MemberQueue& Queue() const { return queue_; }

  // lane_status.cpp
  [[nodiscard]] Health GetHealth() const;
  // Whether every copy that is wanted there is among the Holdings.
  [[nodiscard]] bool HoldingsAreWhole() const;
  // By resource, of those that it watches. Only while it is up.
  [[nodiscard]] api::StringMap ServedVersions() const;
  // With a reason only if `explain`.
  [[nodiscard]] Problem StatusOf(const Entry& entry, bool explain) const;
  // For an object that selects the member.
  [[nodiscard]] Standing StandingOf(const Entry& entry) const;
  [[nodiscard]] ReportPtr ReportOf(const Entry& entry) const { return ledger_.ReportOf(entry); }
  // Whether the member, watched since `since` or longer, holds no copy of the buried object.
  [[nodiscard]] bool IsCleanOf(const Entry& entry, const Grave& grave, base::Instant since) const;
  // Whether the member can be reached and may still hold a copy that it is to lose.
  [[nodiscard]] bool IsRemoving(const Entry& entry) const;

 private:
  class CopyListing;

  // The watches beside those on our copies. They last while the link is up.
  struct Watches {
    explicit Watches(Lane& lane);
    Fence fence;
    AutoscalerCache autoscalers;
    TakenNames taken_names;
  };

  // lane_feeds.cpp
  void LinkChanged();
  void CancelVisits();
  void FenceChanged();
  void AutoscalerReleased(const ScaleTarget* target);
  void TakenNameChanged(const api::Key& key, std::string_view version);
  std::unique_ptr<Feed::Listing> StartListing(const Feed& feed) override;
  void Changed(const Feed& feed, const api::Json& object, bool deleted) override;
  void StateChanged(const Feed& feed) override;
  void InterruptionChanged(const Feed& feed) override;
  [[nodiscard]] bool AwaitsKind(const Feed& feed) const override;
  void ConsiderAll(const Feed& feed);
  [[nodiscard]] const Feed* FeedOf(const api::Key& key) const;
  [[nodiscard]] const Feed* LiveFeedOf(const api::Key& key) const;

  // lane.cpp
  void Consider(const EntryPtr& entry);
  void Schedule(const EntryPtr& entry);
  void Unpark(const Entry& awaited);
  void Close(const Entry& entry);
  void ReviewListing();
  [[nodiscard]] bool MayWrite() const;
  base::Task<> Dispatch();
  base::Task<> Work(Copy& copy, std::string served_version);
  [[nodiscard]] Outcome Refused(Copy& copy, const api::Status& failure);
  void Settle(Copy& copy, Outcome outcome);
  base::Task<> Sweep();

  // lane_status.cpp
  [[nodiscard]] std::pair<Readiness, std::string> GetReadiness() const;
  [[nodiscard]] int64_t SupersededBy() const;
  // Whether every kind has been listed, or is not served. With `strictly` false, one that keeps failing
  // counts too.
  [[nodiscard]] bool IsListed(bool strictly) const;
  [[nodiscard]] Problem AbsenceOf(const Entry& entry, bool explain) const;
  [[nodiscard]] Problem DeliveryOf(const Entry& entry, const Copy* copy, Action action) const;
  [[nodiscard]] Action NextFor(const Entry& entry, const Copy* copy) const;
  [[nodiscard]] std::optional<Problem> Obstacle(const Entry& entry) const;

  Fleet& fleet_;
  api::Cluster cluster_;
  Ledger ledger_;
  MemberQueue queue_;
  base::Slots::Slot busy_;
  base::Signal work_arrived_;
  // The id of what is awaited, and that of an entry which waits for it.
  std::set<std::pair<uint64_t, uint64_t>> parked_;
  // Copies that only metadata vouches for, which the sweep has yet to read.
  std::vector<uint64_t> unswept_;
  base::Signal listed_;
  // Nothing is written to a new member until it is known what joining would remove from it.
  bool joined_ = false;
  std::optional<size_t> removals_on_join_;

  // Every kind has been listed or has failed since the link came up, so a new kind no longer makes it
  // unready.
  bool connected_ = false;
  // The highest epoch that any link has shown, until the Cluster's status has it.
  int64_t highest_epoch_seen_ = 0;
  bool was_superseded_ = false;
  base::Instant older_hub_may_write_until_;
  std::string access_failure_;
  std::vector<std::string> watched_namespaces_;
  std::unique_ptr<Link> link_;
  std::unique_ptr<Watches> watches_;
  base::TaskGroup visits_;
  base::TaskGroup loops_;
};

using Lanes = std::map<std::string, Lane, std::less<>>;

}  // namespace kubefed::sync
