#include "sync/controller.h"

#include "federation/api/names.h"
#include "federation/base/log.h"
#include "federation/client/credentials.h"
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
               .on_problem = std::bind_front(&Warnings::Report, &warnings_)},
        undertaker_(registry, scheduler, catalog_, lanes_),
        conductor_(registry, scheduler, catalog_, lanes_),
        sources_(registry, scheduler, fleet_.connect, [this] { return ListMembers(); }),
        unsaved_(scheduler) {
    Load();
    changes_ = registry.Observe([this](const registry::Change& change) { Take(change); });
    admission_ = registry.Admit([this](const registry::Proposal& proposal) {
      Admit(proposal, catalog_, [this] { return Clusters(); });
    });
    running_.Spawn(SaveConditions());
  }

  [[nodiscard]] std::vector<Member> ListMembers() const {
    std::vector<Member> members;
    for (const auto& [name, lane] : lanes_) {
      if (lane.Target())
        members.push_back({.cluster = lane.Cluster(), .endpoint = *lane.Target(), .ready = lane.IsUp()});
    }
    return members;
  }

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
    for (const api::ObjectPtr& object : registry_.All()) catalog_.Set(object->key, object);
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
    if (!change.after && key.resource == api::kSecrets)
      running_.Spawn(ForgetHookRuns(registry_, catalog_, change.before));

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
      const api::Cluster cluster = api::ReadCluster(entry.object->Parse());
      Lane& lane = lanes_.try_emplace(name, fleet_, cluster).first->second;
      lane.SetCluster(cluster);
      lane.SetAccess(AccessTo(cluster, registry_));
    } else {
      lanes_.erase(name);
      conductor_.FleetChanged();
    }
    fleet_.lanes = lanes_.size();
  }

  void NoteKind(const Entry& entry) {
    if (!entry.object || fleet_.kinds.contains(entry.key.resource) || IsHubOnly(entry.GetBounds())) return;
    fleet_.kinds[entry.key.resource] = {.api_version = entry.object->api_version,
                                        .namespaced = !entry.key.ns.empty()};
    running_.Spawn(SaveKinds());
    for (auto& [name, lane] : lanes_) lane.OpenFeeds();
  }

  base::Task<> SaveKinds() {
    for (;;) {
      try {
        co_return co_await registry_.SetRecord(std::string(kSentKinds),
                                               api::Serialize(api::ToJson(fleet_.kinds)));
      } catch (const api::StatusError& error) {
        base::LogError("cannot record the kinds that were sent: {}", error.what());
      }
      co_await scheduler_.Sleep(5s);
    }
  }

  [[nodiscard]] std::vector<const api::Cluster*> Clusters() const {
    std::vector<const api::Cluster*> clusters;
    clusters.reserve(lanes_.size());
    for (const auto& [name, lane] : lanes_) clusters.push_back(&lane.Cluster());
    return clusters;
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
    const auto update = [&](api::Json& object) {
      const auto lane = lanes_.find(name);
      if (lane == lanes_.end() || object.is_null()) return;
      const api::Cluster& cluster = lane->second.Cluster();
      const Health health = lane->second.GetHealth();
      const auto conditions = UpdateConditions(cluster.conditions, health, scheduler_.Today());
      if (conditions == cluster.conditions) return;
      api::Ensure(object, {"status", "conditions"}) = api::ToJson(conditions);
      if (health.joined == true && !cluster.Is(api::kJoinedCondition))
        api::Erase(object, {"metadata", "annotations", api::kConfirmRemovals});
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
  std::set<std::string> unsaved_clusters_;
  base::Signal unsaved_;
  registry::Subscription changes_;
  registry::Subscription admission_;
  base::TaskGroup running_;
};

Controller::Controller(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
                       Federation federation)
    : state_(std::make_unique<State>(registry, scheduler, std::move(connect), std::move(federation))) {}

Controller::~Controller() = default;

const Fleet& Controller::GetFleet() const { return state_->GetFleet(); }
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
