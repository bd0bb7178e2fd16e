#include "sync/controller.h"

#include "federation/api/names.h"
#include "federation/base/log.h"
#include "federation/client/credentials.h"
#include "federation/registry/resources.h"
#include "sync/admission.h"
#include "sync/conductor.h"
#include "sync/deliveries.h"
#include "sync/hooks.h"
#include "sync/undertaker.h"
#include "sync/warnings.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

// The record of the kinds ever sent. Lanes go on watching them, to find the copies that they owe a delete.
constexpr std::string_view kSentKinds = "sent-kinds";
// The record of the UIDs of the objects that had Entry::had_dropped_fields.
constexpr std::string_view kDroppedFields = "dropped-fields";

Access AccessTo(const api::Cluster& cluster, const registry::Registry& registry) {
  const api::ObjectPtr secret =
      registry.Find({std::string(api::kSecrets), std::string(api::kSystemNamespace), cluster.secret_name});
  if (!secret)
    return fmt::format(R"(its credentials, the Secret "{}" in {}, are missing)", cluster.secret_name,
                       api::kSystemNamespace);
  try {
    return client::EndpointOf(cluster, secret->Parse());
  } catch (const api::StatusError& error) {
    return error.status.message;
  }
}

}  // namespace

BOOST_DESCRIBE_STRUCT(SentKind, (), (api_version, namespaced))

class Controller::State {
 public:
  State(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
        Federation federation)
      : registry_(registry),
        scheduler_(scheduler),
        federation_(std::move(federation)),
        renderer_(federation_, registry),
        warnings_(registry, scheduler),
        fleet_{.federation = federation_,
               .catalog = catalog_,
               .renderer = renderer_,
               .scheduler = scheduler,
               .connect = std::move(connect),
               .on_health = [this](const std::string& cluster) { NoteHealth(cluster); },
               .on_fleet = [this] { conductor_.FleetChanged(); },
               .on_copy = [this](const Entry& entry) { conductor_.Heard(entry); },
               .on_dropped_fields = [this](Entry& entry) { NoteDroppedFields(entry); },
               .on_problem = std::bind_front(&Warnings::Report, &warnings_)},
        undertaker_(registry, scheduler, catalog_, lanes_),
        conductor_(registry, scheduler, catalog_, lanes_),
        sources_(registry, scheduler, fleet_.connect, [this] { return ListMembers(); }),
        admission_(registry, catalog_),
        unsaved_(scheduler) {
    Load();
    changes_ = registry.Observe([this](const registry::Change& change) { Take(change); });
    running_.Spawn(SaveConditions());
    running_.Spawn(ForgetDeletedKinds());
  }

  [[nodiscard]] std::vector<Member> ListMembers() const {
    std::vector<Member> members;
    for (const auto& [name, lane] : lanes_) {
      if (lane.Target())
        members.push_back({.cluster = lane.Cluster(), .endpoint = *lane.Target(), .ready = lane.IsUp()});
    }
    return members;
  }

  [[nodiscard]] const Epoch& GetEpoch() const { return epoch_; }
  [[nodiscard]] const Sources& GetSources() const { return sources_; }
  [[nodiscard]] const Lanes& GetLanes() const { return lanes_; }
  [[nodiscard]] const registry::Registry& GetRegistry() const { return registry_; }
  [[nodiscard]] Conductor& GetConductor() { return conductor_; }
  [[nodiscard]] const Fleet& GetFleet() const { return fleet_; }
  [[nodiscard]] const Catalog& GetCatalog() const { return catalog_; }

 private:
  // Lanes start last: one that saw half the records would take the other half's copies for strays.
  void Load() {
    fleet_.kinds = api::FromJson<SentKinds>(api::ParseJson(registry_.Record(kSentKinds).value_or("{}")));
    fleet_.hub_id = registry_.Find(NamespaceKey(std::string(api::kSystemNamespace)))->uid;
    epoch_ = ReadEpoch(registry_);
    const std::set<std::string> dropped(std::from_range,
                                        api::FromJson<std::vector<std::string>>(
                                            api::ParseJson(registry_.Record(kDroppedFields).value_or("[]"))));
    for (const api::ObjectPtr& object : registry_.All()) {
      const EntryPtr entry = catalog_.Set(object->key, object);
      entry->had_dropped_fields = dropped.contains(object->uid);
      if (entry->had_dropped_fields) dropped_uids_.insert(object->uid);
    }
    for (registry::Tombstone& tombstone : registry_.Tombstones())
      catalog_.Bury(std::move(tombstone), scheduler_.Now());
    for (const EntryPtr& entry : catalog_.All()) {
      NoteKind(*entry);
      undertaker_.Notice(entry);
      sources_.Notice(*entry);
      conductor_.Load(entry);
    }
    const std::vector<EntryPtr> clusters = catalog_.OfResource(std::string(api::kClusters));
    for (const EntryPtr& entry : clusters) {
      // Even the first lane is to know how large the fleet is.
      fleet_.lanes = clusters.size();
      TakeCluster(*entry);
    }
  }

  void Take(const registry::Change& change) {
    const api::Key& key = change.Key();
    if (change.tombstone) catalog_.Bury(*change.tombstone, scheduler_.Now());
    const EntryPtr entry = catalog_.Intern(key);
    const Directives before = key.resource == api::kNamespaces ? entry->directives : Directives();
    const EditionPtr edition = entry->plain.edition;
    catalog_.Set(key, change.after);
    sources_.Notice(*entry);
    undertaker_.Notice(entry);
    // Only its status has changed, which is nothing to the members.
    if (edition == entry->plain.edition) return;
    if (!change.after) {
      conductor_.Deleted(*entry, change.before->uid);
      entry->had_dropped_fields = false;
      dropped_uids_.erase(change.before->uid);
      if (registry::IsHelmRecord(key)) running_.Spawn(ForgetHookRuns(registry_, catalog_, key));
    }

    if (key.resource == api::kClusters) {
      TakeCluster(*entry);
    } else if (key.resource == api::kSecrets && key.ns == api::kSystemNamespace) {
      for (auto& [name, lane] : lanes_) {
        if (lane.Cluster().secret_name == key.name) lane.SetAccess(AccessTo(lane.Cluster(), registry_));
      }
    } else if (key.resource == api::kNamespaces &&
               (!change.before || !change.after || !PlacesAlike(before, entry->directives) ||
                before.adopt != entry->directives.adopt)) {
      for (const EntryPtr& bound : catalog_.BoundBy(entry)) Spread(bound);
    } else {
      Spread(entry);
    }
  }

  void Spread(const EntryPtr& entry) {
    NoteKind(*entry);
    conductor_.Edited(entry);
    for (auto& [name, lane] : lanes_) lane.Touch(entry);
  }

  void TakeCluster(const Entry& entry) {
    const std::string& name = entry.key.name;
    if (entry.object) {
      const api::Cluster& cluster = catalog_.Clusters().at(name);
      if (!lanes_.contains(name))
        lanes_.try_emplace(name, fleet_, cluster, ReadUnconfirmedCopies(registry_, cluster.uid));
      Lane& lane = lanes_.at(name);
      const Epoch epoch{.value = std::max(epoch_.value, cluster.epoch),
                        .resumed = epoch_.resumed || !cluster.paused};
      if (std::exchange(epoch_, epoch) != epoch)
        Save(kEpochRecord, [this] { return api::Serialize(api::ToJson(epoch_)); });
      lane.SetCluster(cluster);
      lane.SetAccess(AccessTo(cluster, registry_));
    } else {
      const std::string record = UnconfirmedCopiesRecord(lanes_.at(name).Cluster().uid);
      if (registry_.Record(record)) Save(record, [] { return std::nullopt; });
      lanes_.erase(name);
      conductor_.FleetChanged();
    }
    fleet_.lanes = lanes_.size();
  }

  void NoteKind(const Entry& entry) {
    if (!entry.object || fleet_.kinds.contains(entry.key.resource) || IsHubOnly(entry.GetBounds())) return;
    fleet_.kinds[entry.key.resource] = {.api_version = entry.object->api_version,
                                        .namespaced = !entry.key.ns.empty()};
    SaveKinds();
    for (auto& [name, lane] : lanes_) lane.OpenFeeds();
  }

  void SaveKinds() {
    Save(kSentKinds, [this] { return api::Serialize(api::ToJson(fleet_.kinds)); });
  }

  // A kind stays watched while the hub has its definition, or any object, tombstone or stray of it.
  base::Task<> ForgetDeletedKinds() {
    for (;;) {
      co_await scheduler_.Sleep(15s);
      const auto is_gone = [this](const SentKinds::value_type& kind) {
        const auto& [resource, sent] = kind;
        if (registry_.FindKind(sent.api_version, resource) || !catalog_.OfResource(resource).empty())
          return false;
        for (auto& [name, lane] : lanes_) lane.CloseFeeds(resource);
        return true;
      };
      if (std::erase_if(fleet_.kinds, is_gone) > 0) SaveKinds();
    }
  }

  void NoteDroppedFields(Entry& entry) {
    if (!entry.object || std::exchange(entry.had_dropped_fields, true)) return;
    dropped_uids_.insert(entry.object->uid);
    Save(kDroppedFields,
         [this] { return api::Serialize(api::ToJson(std::vector(std::from_range, dropped_uids_))); });
  }

  // Stores a record, trying until that works. Calls that come while it is being stored share one more write.
  void Save(std::string_view record, std::function<std::optional<std::string>()> value) {
    const auto [slot, added] = unsaved_records_.insert_or_assign(std::string(record), std::move(value));
    if (added) running_.Spawn(SaveUntilCurrent(slot->first));
  }

  base::Task<> SaveUntilCurrent(std::string record) {
    for (std::optional<std::string> value;
         (value = unsaved_records_.at(record)()) != registry_.Record(record);) {
      try {
        co_await registry_.SetRecord(record, std::move(value));
        continue;
      } catch (const api::StatusError& error) {
        base::LogError("cannot store the record {}: {}", record, error.what());
      }
      co_await scheduler_.Sleep(5s);
    }
    unsaved_records_.erase(record);
  }

  void NoteHealth(const std::string& cluster) {
    if (unsaved_clusters_.insert(cluster).second) unsaved_.Notify();
  }

  base::Task<> SaveConditions() {
    for (;;) {
      co_await unsaved_.Wait();
      std::vector<base::Task<>> edits;
      for (const std::string& name : std::exchange(unsaved_clusters_, {}))
        edits.push_back(SaveConditionsOf(name));
      for (base::Task<>& edit : edits) co_await edit;
      co_await scheduler_.Sleep(50ms);
    }
  }

  base::Task<> SaveConditionsOf(std::string name) {
    if (const auto lane = lanes_.find(name); lane != lanes_.end()) {
      const std::optional<std::string> unconfirmed = Encode(lane->second.Holdings().Unconfirmed());
      Save(UnconfirmedCopiesRecord(lane->second.Cluster().uid), [unconfirmed] { return unconfirmed; });
    }
    const auto update = [&](api::Json& object) {
      const auto lane = lanes_.find(name);
      if (lane == lanes_.end() || object.is_null()) return;
      const api::Cluster& cluster = lane->second.Cluster();
      const Health health = lane->second.GetHealth();
      const auto conditions = UpdateConditions(cluster.conditions, health, scheduler_.Today());
      if (health.superseded_by > cluster.superseded_by)
        api::Ensure(object, {"status", "supersededBy"}) = health.superseded_by;
      if (conditions == cluster.conditions) return;
      api::Ensure(object, {"status", "conditions"}) = api::ToJson(conditions);
      const bool ready = health.readiness == Readiness::kClusterReady;
      if (health.readiness != Readiness::kConnecting && ready != cluster.Is(api::kReadyCondition)) {
        base::LogInfo("cluster {} is {}{}", name, ready ? "ready" : "not ready: ", health.message);
      }
    };
    const api::Key key{.resource = std::string(api::kClusters), .name = name};
    try {
      co_return co_await registry_.Edit(key, update);
    } catch (const api::StatusError& error) {
      base::LogError("cannot record the health of cluster {}: {}", name, error.what());
    }
    co_await scheduler_.Sleep(5s);
    NoteHealth(name);
  }

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  Federation federation_;
  Catalog catalog_;
  Renderer renderer_;
  Warnings warnings_;
  Fleet fleet_;
  Lanes lanes_;
  Undertaker undertaker_;
  Conductor conductor_;
  Sources sources_;
  Admission admission_;
  Epoch epoch_;
  std::set<std::string> dropped_uids_;
  std::map<std::string, std::function<std::optional<std::string>()>> unsaved_records_;
  std::set<std::string> unsaved_clusters_;
  base::Signal unsaved_;
  registry::Subscription changes_;
  base::TaskGroup running_;
};

Controller::Controller(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
                       Federation federation)
    : state_(std::make_unique<State>(registry, scheduler, std::move(connect), std::move(federation))) {}

Controller::~Controller() = default;

const Fleet& Controller::GetFleet() const { return state_->GetFleet(); }
const Epoch& Controller::GetEpoch() const { return state_->GetEpoch(); }

const Conductor& Controller::GetConductor() const { return state_->GetConductor(); }
const Sources& Controller::GetSources() const { return state_->GetSources(); }
const Lanes& Controller::GetLanes() const { return state_->GetLanes(); }

std::vector<Member> Controller::ListMembers() const { return state_->ListMembers(); }

std::vector<CopyReport> Controller::ReportsOf(const api::Key& key) const {
  std::vector<CopyReport> reports;
  const EntryPtr entry = state_->GetCatalog().Find(key);
  if (!entry || !entry->object) return reports;
  for (const Standing& standing : state_->GetConductor().StandingsOf(*entry)) {
    reports.push_back({.cluster = standing.cluster->name,
                       .listing = standing.listing,
                       .status = standing.report ? api::ParseJson(standing.report->status) : api::Json()});
  }
  return reports;
}

registry::Subscription Controller::ObserveReports(std::function<void(const api::Key&)> observer) const {
  return state_->GetConductor().Observe(std::move(observer));
}

base::Task<api::DeliveryReport> Controller::Deliveries(api::StringMap query,
                                                       std::function<bool(const api::Key&)> may_get) const {
  return ReportDeliveries(state_->GetRegistry(), state_->GetFleet(), state_->GetLanes(), state_->GetSources(),
                          std::move(query), std::move(may_get));
}

}  // namespace kubefed::sync
