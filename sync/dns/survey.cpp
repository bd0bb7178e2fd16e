#include "sync/dns/survey.h"

#include <algorithm>

#include "federation/api/names.h"
#include "federation/registry/catalog.h"

namespace kubefed::dns {
namespace {

api::Key SlicesIn(const std::string& ns) { return {.resource = "endpointslices.discovery.k8s.io", .ns = ns}; }

Site SiteOf(const api::Json& cluster) {
  const std::string_view draining = api::StringAt(cluster, {"metadata", "annotations", api::kDraining});
  Site site{.region = std::string(api::StringAt(cluster, {"status", "region"})),
            .draining = draining == "traffic" || draining == "true"};
  for (const api::Json& zone : api::ArrayAt(cluster, {"status", "zones"}))
    site.zones.emplace_back(api::StringAt(zone, {}));
  return site;
}

}  // namespace

// One call of Take.
class Survey::Round {
 public:
  explicit Round(Survey& survey) : survey_(survey), members_(survey.controller_.ListMembers()) {
    for (const sync::Member& member : members_) {
      if (member.ready) ready_.insert(member.cluster.name);
    }
  }

  Findings Run() && {
    for (const api::ObjectPtr& cluster : survey_.registry_.Objects().List(std::string(api::kClusters)))
      findings_.sites.emplace(cluster->key.name, SiteOf(cluster->Parse()));
    for (const auto& [key, front] : survey_.fronts_) AddClaims(key, front);
    survey_.slices_.Follow(members_, wanted_);
    survey_.resolver_.ForgetUnused();
    return std::move(findings_);
  }

 private:
  void AddClaims(const api::Key& key, const Front& front) {
    const std::vector<sync::CopyReport> reports = survey_.controller_.ReportsOf(key);
    for (const auto& [host, backends] : front.hosts) {
      Claim& claim = findings_.claims.emplace_back(Claim{.key = key, .created = front.created, .host = host});
      for (const sync::CopyReport& report : reports) {
        Entrance& entrance = claim.entrances.emplace_back(
            Entrance{.cluster = report.cluster, .health = HealthOf(report, key.ns, backends)});
        AddAddresses(BalancersOf(report.status), entrance);
        if (entrance.health == Health::kUnknown) findings_.unheard = report.cluster;
      }
    }
  }

  void AddAddresses(Balancers balancers, Entrance& entrance) {
    entrance.addresses = std::move(balancers.addresses);
    for (const std::string& host_name : balancers.host_names) {
      if (const std::optional<Addresses>& resolved = survey_.resolver_.Find(host_name)) {
        entrance.addresses.insert(resolved->begin(), resolved->end());
      } else if (entrance.health == Health::kServing) {
        entrance.health = Health::kUnknown;
      }
    }
  }

  Health HealthOf(const sync::CopyReport& report, const std::string& ns, const Backends& backends) {
    if (!ready_.contains(report.cluster)) return report.listing ? Health::kUnknown : Health::kDown;
    const auto is_external = [&](const std::string& name) {
      return survey_.external_.contains({std::string(kServices), ns, name});
    };
    const Health health = std::ranges::all_of(backends, is_external)
                              ? Health::kServing
                              : HealthOfEndpoints(report.cluster, ns, backends);
    return health == Health::kServing && report.listing ? Health::kUnknown : health;
  }

  Health HealthOfEndpoints(const std::string& cluster, const std::string& ns, const Backends& backends) {
    wanted_[cluster].insert(SlicesIn(ns));
    const sync::Lookout::View* view = survey_.slices_.Find(cluster, SlicesIn(ns));
    if (view && !view->failure.empty()) return Health::kDown;
    if (!view || !view->listed) return Health::kUnknown;
    const auto [slot, added] = ready_services_.try_emplace(view);
    std::set<std::string_view>& ready = slot->second;
    if (added) {
      for (const auto& [slice, service] : view->summaries) ready.insert(service);
    }
    return std::ranges::any_of(backends, [&](const std::string& name) { return ready.contains(name); })
               ? Health::kServing
               : Health::kDown;
  }

  Survey& survey_;
  std::vector<sync::Member> members_;
  std::set<std::string_view> ready_;
  std::map<const sync::Lookout::View*, std::set<std::string_view>> ready_services_;
  sync::Lookout::Wanted wanted_;
  Findings findings_;
};

Survey::Survey(registry::Registry& registry, base::EventLoop& loop, client::Connector connect,
               const sync::Controller& controller, const Zone& zone, base::Signal& changed)
    : registry_(registry),

      controller_(controller),
      zone_(zone.name),
      changed_(changed),
      slices_(loop, std::move(connect),
              {.api_version = "discovery.k8s.io/v1",
               .label_selector = std::string(kServiceNameLabel),
               .summarize = ReadyServiceOf},
              changed),
      resolver_(loop, std::bind_front(LookUpInSystem, std::ref(loop)),
                std::chrono::seconds(std::clamp<int64_t>(zone.ttl_seconds, 5, 30)), changed) {
  for (const std::string_view resource : {kIngresses, kServices}) {
    for (const api::ObjectPtr& object : registry.Objects().List(std::string(resource)))
      Notice(object->key, object);
  }
  changes_ = registry.Observe([this](const registry::Change& change) { Notice(change.Key(), change.after); });
  reports_ = controller.ObserveReports([this](const api::Key& key) {
    if (fronts_.contains(key)) changed_.Notify();
  });
}

void Survey::Notice(const api::Key& key, const api::ObjectPtr& object) {
  // These bear on placement, readiness and credentials.
  if (key.resource == api::kClusters || key.resource == api::kNamespaces || key.ns == api::kSystemNamespace)
    changed_.Notify();
  if (key.resource != kIngresses && key.resource != kServices) return;
  if (fronts_.erase(key) + external_.erase(key) > 0) changed_.Notify();
  if (!object || object->deleting) return;
  const api::Json json = object->Parse();
  Front front{.created = std::string(api::StringAt(json, {"metadata", "creationTimestamp"})),
              .hosts = HostsOf(key, json, zone_)};
  if (!front.hosts.empty()) {
    fronts_.emplace(key, std::move(front));
  } else if (api::StringAt(json, {"spec", "type"}) == "ExternalName") {
    external_.insert(key);
  } else {
    return;
  }
  changed_.Notify();
}

Survey::Findings Survey::Take() { return Round(*this).Run(); }

}  // namespace kubefed::dns
