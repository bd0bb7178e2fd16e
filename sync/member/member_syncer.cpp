#include "sync/member/member_syncer.h"

#include <algorithm>
#include <ranges>

#include "sync/desired/impact.h"
#include "sync/kinds/kind_rules.h"
#include "sync/member/copy_status.h"
#include "sync/member/reconcile_loop.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

JoinState CountRemovalsOnJoin(const MemberState& member) {
  const size_t removals =
      std::ranges::count_if(member.cache.Copies() | std::views::values, [&](const Copy& copy) {
        const Action action = member.cache.Next(copy);
        return action == Action::kDelete ||
               (action == Action::kWithdraw && !RulesFor(copy.desired->key.resource).holds_data);
      });
  const size_t allowed = std::max(kMostUnconfirmedRemovals, ConfirmedRemovals(member.cluster.annotations));
  if (IsLeaving(member.cluster) || removals <= allowed) return Joined{removals};
  return AwaitingConfirmation{removals};
}

// Whether the edit of the Cluster lets the hub delete the copies that only a restored backup excludes.
bool ConfirmsRemovals(const api::Cluster& before, const api::Cluster& after,
                      const UnconfirmedCopies& unconfirmed) {
  const size_t confirmed = ConfirmedRemovals(after.annotations);
  return confirmed != ConfirmedRemovals(before.annotations) && !unconfirmed.uids.empty() &&
         confirmed >= unconfirmed.uids.size();
}

bool IsAffectedByRelabel(const DesiredObject& desired, const api::Cluster& was, const api::Cluster& is) {
  if (!desired.object) return false;
  const Policies policies = desired.GetPolicies();
  return desired.NeedsScheduling() || ImpactOf(policies, was, policies, is) != Impact::kNone;
}

}  // namespace

// Connects the watches to the reconcile loop, and follows edits of the Cluster.
class MemberSyncer::Impl final : MemberWatches::Listener {
 public:
  Impl(Fleet& fleet, api::Cluster cluster)
      : member(fleet, std::move(cluster), *this), loop_(member), first_listed_(fleet.clock) {
    running_.Spawn(AuditListedCopies());
  }

  void SetCluster(api::Cluster cluster) {
    const api::Cluster before = std::exchange(member.cluster, std::move(cluster));
    const api::Cluster& after = member.cluster;
    // `kubefed join` takes the condition away before it repairs a member's access.
    if (before.Is(api::kJoinedCondition) && !after.Is(api::kJoinedCondition))
      member.join = CountingRemovals();
    const bool confirms = ConfirmsRemovals(before, after, member.cache.Unconfirmed());
    if (confirms) member.cache.SetUnconfirmed({});
    const bool affects_all = confirms || IsLeaving(before) != IsLeaving(after) ||
                             (IsLeaving(after) && before.paused != after.paused);
    if (affects_all || before.labels != after.labels) {
      // Each report of a workload makes the Scheduler ask every syncer, so only the affected ones are
      // reported.
      for (const DesiredObjectPtr& desired : member.fleet.desired_state.All()) {
        if (!affects_all && !IsAffectedByRelabel(*desired, before, after)) continue;
        OnDesiredChanged(desired);
        member.fleet.on_copy(*desired);
      }
    }
    if (before.epoch != after.epoch || before.paused != after.paused) member.watches.RecheckFence();
    OnStateChanged(before.annotations != after.annotations || before.paused != after.paused);
  }

  void OnDesiredChanged(const DesiredObjectPtr& desired) {
    if (Copy* copy = member.cache.Find(desired->id)) {
      copy->problem.reset();
      copy->failures = 0;
    }
    loop_.Recheck(desired);
  }

  MemberState member;

 private:
  void CancelRequests() override { loop_.Cancel(); }
  void Recheck(const DesiredObjectPtr& desired) override { loop_.Recheck(desired); }

  void OnStateChanged(bool affects_every_copy) override {
    const MemberWatches& watches = member.watches;
    if (!member.HasJoined() && watches.GetFence() &&
        watches.GetReadiness().first == Readiness::kClusterReady && watches.IsListed(false))
      member.join = CountRemovalsOnJoin(member);
    // Until this hub may write, the one that it was restored from may still add copies.
    if (member.cache.Unconfirmed().unlisted && member.MayWrite() && watches.IsListed(true)) {
      member.cache.ListUnconfirmed();
      // kube-apiserver gives a request up after a minute.
      older_hub_may_write_until_ = member.fleet.clock.Now() + 2min;
    }
    loop_.Wake();
    member.ReportHealth();
    if (affects_every_copy) member.fleet.on_all_copies();
  }

  void OnCopyEvent(const Copy& copy, bool deleted) override {
    const DesiredObjectPtr desired = copy.desired;
    if (!deleted && member.fleet.clock.Now() < older_hub_may_write_until_ &&
        member.cache.NoteLateArrival(copy))
      member.ReportHealth();
    // A copy that fails, or that a controller keeps changing, waits out its back-off whatever the member does
    // to it.
    const bool backing_off =
        member.queue.IsDelayed(*desired) && copy.problem && copy.problem->state != api::CopyState::kPending;
    if (deleted || !backing_off) loop_.Recheck(desired);
    member.fleet.on_copy(*desired);
  }

  void OnFirstListed(const DesiredObject& desired) override {
    unaudited_.push_back(desired.id);
    first_listed_.Notify();
  }

  // A list's metadata misses a few kinds of drift that came while the hub was down, such as a restore in the
  // member. So each copy is read once, slowly.
  base::Task<> AuditListedCopies() {
    base::Clock& clock = member.fleet.clock;
    for (;;) {
      // About twenty reads a second for the whole fleet.
      const base::Duration pace =
          std::max<base::Duration>(200ms, 60ms * static_cast<int64_t>(member.fleet.syncers));
      while (unaudited_.empty()) co_await first_listed_.Wait();
      co_await clock.Sleep(clock.Jitter(pace));
      Copy* copy = member.cache.Find(unaudited_.back());
      unaudited_.pop_back();
      if (!copy || !copy->observed || copy->observed->trust != Trust::kUnchecked) continue;
      copy->needs_audit = true;
      loop_.Recheck(auto(copy->desired));
    }
  }

  ReconcileLoop loop_;
  base::Instant older_hub_may_write_until_;
  std::vector<uint64_t> unaudited_;
  base::Signal first_listed_;
  base::TaskGroup running_;
};

MemberSyncer::MemberSyncer(Fleet& fleet, api::Cluster cluster, UnconfirmedCopies unconfirmed)
    : impl_(std::make_unique<Impl>(fleet, std::move(cluster))) {
  impl_->member.cache.SetUnconfirmed(std::move(unconfirmed));
}

MemberSyncer::~MemberSyncer() = default;

void MemberSyncer::SetCluster(api::Cluster cluster) { impl_->SetCluster(std::move(cluster)); }

void MemberSyncer::SetEndpoint(std::expected<client::Endpoint, std::string> endpoint) {
  impl_->member.watches.Connect(std::move(endpoint));
}

void MemberSyncer::OnKindAdded() { impl_->member.watches.WatchKinds(); }

void MemberSyncer::OnKindRemoved(std::string_view resource) { impl_->member.watches.StopWatching(resource); }

void MemberSyncer::OnDesiredChanged(const DesiredObjectPtr& desired) { impl_->OnDesiredChanged(desired); }

const api::Cluster& MemberSyncer::Cluster() const { return impl_->member.cluster; }

const client::Endpoint* MemberSyncer::Target() const { return impl_->member.watches.Target(); }

bool MemberSyncer::IsUp() const { return impl_->member.watches.IsUp(); }

bool MemberSyncer::IsSuperseded() const { return impl_->member.watches.IsSuperseded(); }

MemberHealth MemberSyncer::GetHealth() const { return HealthOf(impl_->member); }

MemberSyncer::QueueDepth MemberSyncer::GetQueueDepth() const {
  const MemberQueue& queue = impl_->member.queue;
  return {.active = queue.Ready() + queue.Taken(), .delayed = queue.Delayed()};
}

api::StringMap MemberSyncer::ServedVersions() const {
  api::StringMap versions;
  for (const auto& [collection, reflector] : impl_->member.watches.Reflectors()) {
    if (reflector.State() != ReflectorState::kUnserved)
      versions.emplace(collection.resource, reflector.ApiVersion());
  }
  return versions;
}

UnconfirmedCopies MemberSyncer::Unconfirmed() const { return impl_->member.cache.Unconfirmed(); }

std::set<api::Key> MemberSyncer::UnconfirmedKeys() const {
  const MemberCache& cache = impl_->member.cache;
  std::set<api::Key> keys;
  if (cache.Unconfirmed() == UnconfirmedCopies()) return keys;
  ForEachCopy([&](const DesiredObject& desired) {
    if (desired.object && cache.IsUnconfirmed(desired)) keys.insert(desired.key);
  });
  return keys;
}

SyncStatus MemberSyncer::StatusOf(const DesiredObject& desired, bool explain) const {
  return sync::StatusOf(impl_->member, desired, explain);
}

MemberReport MemberSyncer::ReportFor(const DesiredObject& desired) const {
  return sync::ReportFor(impl_->member, desired);
}

StatusReportPtr MemberSyncer::ReportOf(const DesiredObject& desired) const {
  return impl_->member.cache.ReportOf(desired);
}

std::optional<MemberSyncer::CopySnapshot> MemberSyncer::SnapshotOf(const DesiredObject& desired) const {
  const Copy* copy = impl_->member.cache.Find(desired.id);
  if (!copy) return std::nullopt;
  return CopySnapshot{copy->observed, copy->settled_digest, copy->lacks_fields};
}

void MemberSyncer::ForEachCopy(const std::function<void(const DesiredObject&)>& visit) const {
  for (const auto& [id, copy] : impl_->member.cache.Copies()) visit(*copy.desired);
}

bool MemberSyncer::HasListedAll() const {
  return IsUp() && std::ranges::all_of(
                       impl_->member.watches.Reflectors() | std::views::values,
                       [](const Reflector& reflector) { return reflector.State() == ReflectorState::kLive; });
}

bool MemberSyncer::IsCleanOf(const DesiredObject& desired, const TrackedTombstone& tracked,
                             base::Instant since) const {
  return sync::IsCleanOf(impl_->member, desired, tracked, since);
}

bool MemberSyncer::IsRemoving(const DesiredObject& desired) const {
  return sync::IsRemoving(impl_->member, desired);
}

}  // namespace kubefed::sync
