#include "sync/manager/manager.h"

#include "federation/api/schema/names.h"
#include "federation/base/log.h"
#include "federation/client/credentials.h"
#include "federation/registry/rules/resources.h"
#include "sync/admission/admission.h"
#include "sync/controllers/foreground_deletions.h"
#include "sync/controllers/hooks.h"
#include "sync/controllers/scheduler.h"
#include "sync/controllers/tombstone_collector.h"
#include "sync/controllers/warnings.h"
#include "sync/desired/impact.h"
#include "sync/manager/cluster_status_writer.h"
#include "sync/status/deliveries.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// The record of the kinds ever sent. Syncers go on watching them, to find the copies that they owe a delete.
constexpr std::string_view kSentKinds = "sent-kinds";
// The record of the UIDs of the objects that had DesiredObject::had_dropped_fields.
constexpr std::string_view kDroppedFields = "dropped-fields";

std::expected<client::Endpoint, std::string> EndpointOf(const api::Cluster& cluster,
                                                        const registry::Registry& registry) {
  const api::ObjectPtr secret =
      registry.Find({std::string(api::kSecrets), std::string(api::kSystemNamespace), cluster.secret_name});
  if (!secret) {
    return std::unexpected(fmt::format(R"(its credentials, the Secret "{}" in {}, are missing)",
                                       cluster.secret_name, api::kSystemNamespace));
  }
  try {
    return client::EndpointOf(cluster, secret->Parse());
  } catch (const api::StatusError& error) {
    return std::unexpected(error.status.message);
  }
}

}  // namespace

BOOST_DESCRIBE_STRUCT(SentKind, (), (api_version, namespaced))

class Manager::State {
 public:
  State(registry::Registry& registry, base::Clock& clock, client::Connector connect, Federation federation)
      : registry_(registry),
        clock_(clock),
        federation_(std::move(federation)),
        renderer_(federation_, registry),
        warnings_(registry, clock),
        fleet_{.federation = federation_,
               .desired_state = desired_state_,
               .renderer = renderer_,
               .clock = clock,
               .connect = std::move(connect),
               .on_health = [this](const std::string& cluster) { cluster_status_.OnHealthChanged(cluster); },
               .on_all_copies = [this] { scheduler_.OnFleetChanged(); },
               .on_copy = [this](const DesiredObject& desired) { scheduler_.OnMemberReport(desired); },
               .on_dropped_fields = [this](const DesiredObject& desired) { NoteDroppedFields(desired); },
               .on_problem = std::bind_front(&Warnings::ReportProblem, &warnings_)},
        foreground_deletions_(registry, clock, syncers_),
        tombstone_collector_(registry, clock, desired_state_, syncers_),
        scheduler_(registry, clock, desired_state_, syncers_),
        sources_(registry, clock, fleet_.connect, [this] { return ListMembers(); }),
        admission_(registry, desired_state_),
        records_(registry, clock),
        cluster_status_(registry, clock, syncers_, records_) {
    Load();
    changes_ = registry.Observe([this](const registry::Change& change) { OnChange(change); });
    running_.Spawn(ForgetDeletedKinds());
  }

  [[nodiscard]] std::vector<Member> ListMembers() const {
    std::vector<Member> members;
    for (const auto& [name, syncer] : syncers_) {
      if (syncer.Target())
        members.push_back(
            {.cluster = syncer.Cluster(), .endpoint = *syncer.Target(), .ready = syncer.IsUp()});
    }
    return members;
  }

  [[nodiscard]] const Epoch& GetEpoch() const { return epoch_; }
  [[nodiscard]] const Sources& GetSources() const { return sources_; }
  [[nodiscard]] const MemberSyncers& GetSyncers() const { return syncers_; }
  [[nodiscard]] const registry::Registry& GetRegistry() const { return registry_; }
  [[nodiscard]] Scheduler& GetScheduler() { return scheduler_; }
  [[nodiscard]] const Fleet& GetFleet() const { return fleet_; }
  [[nodiscard]] const DesiredState& GetDesiredState() const { return desired_state_; }

 private:
  // Syncers start last: one that saw half the records would take the other half's copies for strays.
  void Load() {
    fleet_.kinds = api::FromJson<SentKinds>(api::ParseJson(registry_.Record(kSentKinds).value_or("{}")));
    fleet_.hub_id = registry_.Find(NamespaceKey(std::string(api::kSystemNamespace)))->uid;
    epoch_ = ReadEpoch(registry_);
    const std::set<std::string> dropped(std::from_range,
                                        api::FromJson<std::vector<std::string>>(
                                            api::ParseJson(registry_.Record(kDroppedFields).value_or("[]"))));
    for (const api::ObjectPtr& object : registry_.All()) {
      const DesiredObjectPtr desired = desired_state_.Set(object->key, object);
      desired_state_.SetHadDroppedFields(*desired, dropped.contains(object->uid));
      if (desired->had_dropped_fields) dropped_uids_.insert(object->uid);
    }
    for (registry::Tombstone& tombstone : registry_.Tombstones())
      desired_state_.AddTombstone(std::move(tombstone), clock_.Now());
    for (const DesiredObjectPtr& desired : desired_state_.All()) {
      NoteKind(*desired);
      tombstone_collector_.OnObjectChanged(desired);
      foreground_deletions_.OnObjectChanged(desired);
      sources_.OnObjectChanged(*desired);
      scheduler_.Load(desired);
    }
    const std::vector<DesiredObjectPtr> clusters = desired_state_.OfResource(std::string(api::kClusters));
    for (const DesiredObjectPtr& desired : clusters) {
      // Even the first syncer is to know how large the fleet is.
      fleet_.syncers = clusters.size();
      OnClusterChanged(*desired);
    }
  }

  void OnChange(const registry::Change& change) {
    const api::Key& key = change.Key();
    if (change.tombstone) desired_state_.AddTombstone(*change.tombstone, clock_.Now());
    const DesiredObjectPtr desired = desired_state_.Get(key);
    const Policy before = key.resource == api::kNamespaces ? desired->policy : Policy();
    const uint64_t spec_id = IdOf(desired->latest.spec);
    desired_state_.Set(key, change.after);
    sources_.OnObjectChanged(*desired);
    tombstone_collector_.OnObjectChanged(desired);
    foreground_deletions_.OnObjectChanged(desired);
    // Only its status has changed, which is nothing to the members.
    if (spec_id == IdOf(desired->latest.spec)) return;
    if (!change.after) {
      scheduler_.OnDeleted(*desired, change.before->uid);
      desired_state_.SetHadDroppedFields(*desired, false);
      dropped_uids_.erase(change.before->uid);
      if (registry::IsHelmRecord(key)) running_.Spawn(ForgetHookRuns(registry_, desired_state_, key));
    }

    if (key.resource == api::kClusters) {
      OnClusterChanged(*desired);
    } else if (key.resource == api::kSecrets && key.ns == api::kSystemNamespace) {
      for (auto& [name, syncer] : syncers_) {
        if (syncer.Cluster().secret_name == key.name)
          syncer.SetEndpoint(EndpointOf(syncer.Cluster(), registry_));
      }
    } else if (key.resource == api::kNamespaces) {
      const std::vector<DesiredObjectPtr> affected =
          AffectedByEdit(desired_state_, desired, change.before ? &before : nullptr,
                         change.after ? &desired->policy : nullptr);
      for (const DesiredObjectPtr& each : affected) NotifySyncers(each);
      if (affected.empty()) NotifySyncers(desired);
    } else {
      NotifySyncers(desired);
    }
  }

  void NotifySyncers(const DesiredObjectPtr& desired) {
    NoteKind(*desired);
    scheduler_.OnEdited(desired);
    for (auto& [name, syncer] : syncers_) syncer.OnDesiredChanged(desired);
  }

  void OnClusterChanged(const DesiredObject& desired) {
    const std::string& name = desired.key.name;
    if (desired.object) {
      const api::Cluster& cluster = desired_state_.Clusters().at(name);
      if (!syncers_.contains(name))
        syncers_.try_emplace(name, fleet_, cluster, ReadUnconfirmedCopies(registry_, cluster.uid));
      MemberSyncer& syncer = syncers_.at(name);
      const Epoch epoch{.value = std::max(epoch_.value, cluster.epoch),
                        .resumed = epoch_.resumed || !cluster.paused};
      if (std::exchange(epoch_, epoch) != epoch)
        records_.Save(kEpochRecord, [this] { return api::Serialize(api::ToJson(epoch_)); });
      syncer.SetCluster(cluster);
      syncer.SetEndpoint(EndpointOf(cluster, registry_));
    } else {
      const std::string record = UnconfirmedCopiesRecord(syncers_.at(name).Cluster().uid);
      if (registry_.Record(record)) records_.Save(record, [] { return std::nullopt; });
      syncers_.erase(name);
      scheduler_.OnFleetChanged();
    }
    fleet_.syncers = syncers_.size();
  }

  void NoteKind(const DesiredObject& desired) {
    if (!desired.object || fleet_.kinds.contains(desired.key.resource) || IsHubOnly(desired.GetPolicies()))
      return;
    fleet_.kinds[desired.key.resource] = {.api_version = desired.object->api_version,
                                          .namespaced = !desired.key.ns.empty()};
    SaveKinds();
    for (auto& [name, syncer] : syncers_) syncer.OnKindAdded();
  }

  void SaveKinds() {
    records_.Save(kSentKinds, [this] { return api::Serialize(api::ToJson(fleet_.kinds)); });
  }

  // A kind stays watched while the hub has its definition, or any object, tombstone or stray of it.
  base::Task<> ForgetDeletedKinds() {
    for (;;) {
      co_await clock_.Sleep(15s);
      const auto is_gone = [this](const SentKinds::value_type& kind) {
        const auto& [resource, sent] = kind;
        if (registry_.FindKind(sent.api_version, resource) || !desired_state_.OfResource(resource).empty())
          return false;
        for (auto& [name, syncer] : syncers_) syncer.OnKindRemoved(resource);
        return true;
      };
      if (std::erase_if(fleet_.kinds, is_gone) > 0) SaveKinds();
    }
  }

  void NoteDroppedFields(const DesiredObject& desired) {
    if (!desired.object || desired.had_dropped_fields) return;
    desired_state_.SetHadDroppedFields(desired, true);
    dropped_uids_.insert(desired.object->uid);
    records_.Save(kDroppedFields, [this] {
      return api::Serialize(api::ToJson(std::vector(std::from_range, dropped_uids_)));
    });
  }

  registry::Registry& registry_;
  base::Clock& clock_;
  Federation federation_;
  DesiredState desired_state_;
  Renderer renderer_;
  Warnings warnings_;
  Fleet fleet_;
  MemberSyncers syncers_;
  ForegroundDeletions foreground_deletions_;
  TombstoneCollector tombstone_collector_;
  Scheduler scheduler_;
  Sources sources_;
  Admission admission_;
  Epoch epoch_;
  std::set<std::string> dropped_uids_;
  RecordWriter records_;
  ClusterStatusWriter cluster_status_;
  registry::Subscription changes_;
  base::TaskGroup running_;
};

Manager::Manager(registry::Registry& registry, base::Clock& clock, client::Connector connect,
                 Federation federation)
    : state_(std::make_unique<State>(registry, clock, std::move(connect), std::move(federation))) {}

Manager::~Manager() = default;

const Fleet& Manager::GetFleet() const { return state_->GetFleet(); }
const Epoch& Manager::GetEpoch() const { return state_->GetEpoch(); }

const Scheduler& Manager::GetScheduler() const { return state_->GetScheduler(); }
const Sources& Manager::GetSources() const { return state_->GetSources(); }
const MemberSyncers& Manager::GetSyncers() const { return state_->GetSyncers(); }

std::vector<Member> Manager::ListMembers() const { return state_->ListMembers(); }

std::vector<CopyReport> Manager::ReportsOf(const api::Key& key) const {
  std::vector<CopyReport> reports;
  const DesiredObjectPtr desired = state_->GetDesiredState().Find(key);
  if (!desired || !desired->object) return reports;
  for (const MemberReport& member : state_->GetScheduler().MemberReportsOf(*desired)) {
    reports.push_back({.cluster = member.cluster->name,
                       .listing = member.listing,
                       .status = member.report ? api::ParseJson(member.report->status) : api::Json()});
  }
  return reports;
}

registry::Subscription Manager::ObserveReports(std::function<void(const api::Key&)> observer) const {
  return state_->GetScheduler().Observe(std::move(observer));
}

base::Task<api::DeliveryReport> Manager::Deliveries(api::StringMap query,
                                                    std::function<bool(const api::Key&)> may_get) const {
  return ReportDeliveries(state_->GetRegistry(), state_->GetFleet(), state_->GetSyncers(),
                          state_->GetSources(), std::move(query), std::move(may_get));
}

}  // namespace kubefed::sync
