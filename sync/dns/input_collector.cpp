#include "sync/dns/input_collector.h"

#include <algorithm>

#include "federation/api/schema/names.h"
#include "federation/registry/object_cache.h"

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
class InputCollector::Round {
 public:
  explicit Round(InputCollector& survey) : inputs_(survey), members_(survey.manager_.ListMembers()) {
    for (const sync::Member& member : members_) {
      if (member.ready) ready_.insert(member.cluster.name);
    }
  }

  Inputs Run() && {
    for (const api::ObjectPtr& cluster : inputs_.registry_.Objects().List(std::string(api::kClusters)))
      findings_.sites.emplace(cluster->key.name, SiteOf(cluster->Parse()));
    for (const auto& [key, front] : inputs_.named_objects_) AddClaims(key, front);
    inputs_.slices_.Follow(members_, wanted_);
    inputs_.resolver_.ForgetUnused();
    return std::move(findings_);
  }

 private:
  void AddClaims(const api::Key& key, const NamedObject& front) {
    const std::vector<sync::CopyReport> reports = inputs_.manager_.ReportsOf(key);
    for (const auto& [host, backends] : front.hosts) {
      Claim& claim = findings_.claims.emplace_back(Claim{.key = key, .created = front.created, .host = host});
      for (const sync::CopyReport& report : reports) {
        MemberAddresses& entrance = claim.member_addresses.emplace_back(
            MemberAddresses{.cluster = report.cluster, .health = HealthOf(report, key.ns, backends)});
        AddAddresses(BalancersOf(report.status), entrance);
        if (entrance.health == MemberAvailability::kUnknown) findings_.unknown_member = report.cluster;
      }
    }
  }

  void AddAddresses(Balancers balancers, MemberAddresses& entrance) {
    entrance.addresses = std::move(balancers.addresses);
    for (const std::string& host_name : balancers.host_names) {
      if (const std::optional<Addresses>& resolved = inputs_.resolver_.Find(host_name)) {
        entrance.addresses.insert(resolved->begin(), resolved->end());
      } else if (entrance.health == MemberAvailability::kServing) {
        entrance.health = MemberAvailability::kUnknown;
      }
    }
  }

  MemberAvailability HealthOf(const sync::CopyReport& report, const std::string& ns,
                              const Backends& backends) {
    if (!ready_.contains(report.cluster))
      return report.listing ? MemberAvailability::kUnknown : MemberAvailability::kDown;
    const auto is_external = [&](const std::string& name) {
      return inputs_.external_.contains({std::string(kServices), ns, name});
    };
    const MemberAvailability health = std::ranges::all_of(backends, is_external)
                                          ? MemberAvailability::kServing
                                          : HealthOfEndpoints(report.cluster, ns, backends);
    return health == MemberAvailability::kServing && report.listing ? MemberAvailability::kUnknown : health;
  }

  MemberAvailability HealthOfEndpoints(const std::string& cluster, const std::string& ns,
                                       const Backends& backends) {
    wanted_[cluster].insert(SlicesIn(ns));
    const sync::MemberWatcher::View* view = inputs_.slices_.Find(cluster, SlicesIn(ns));
    if (view && !view->failure.empty()) return MemberAvailability::kDown;
    if (!view || !view->listed) return MemberAvailability::kUnknown;
    const auto [slot, added] = ready_services_.try_emplace(view);
    std::set<std::string_view>& ready = slot->second;
    if (added) {
      for (const auto& [slice, service] : view->summaries) ready.insert(service);
    }
    return std::ranges::any_of(backends, [&](const std::string& name) { return ready.contains(name); })
               ? MemberAvailability::kServing
               : MemberAvailability::kDown;
  }

  InputCollector& inputs_;
  std::vector<sync::Member> members_;
  std::set<std::string_view> ready_;
  std::map<const sync::MemberWatcher::View*, std::set<std::string_view>> ready_services_;
  sync::MemberWatcher::Wanted wanted_;
  Inputs findings_;
};

InputCollector::InputCollector(registry::Registry& registry, base::EventLoop& loop, client::Connector connect,
                               const sync::Manager& manager, const Zone& zone, base::Signal& changed)
    : registry_(registry),

      manager_(manager),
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
      OnObjectChanged(object->key, object);
  }
  changes_ = registry.Observe(
      [this](const registry::Change& change) { OnObjectChanged(change.Key(), change.after); });
  reports_ = manager.ObserveReports([this](const api::Key& key) {
    if (named_objects_.contains(key)) changed_.Notify();
  });
}

void InputCollector::OnObjectChanged(const api::Key& key, const api::ObjectPtr& object) {
  // These affect placement, readiness and credentials.
  if (key.resource == api::kClusters || key.resource == api::kNamespaces || key.ns == api::kSystemNamespace)
    changed_.Notify();
  if (key.resource != kIngresses && key.resource != kServices) return;
  if (named_objects_.erase(key) + external_.erase(key) > 0) changed_.Notify();
  if (!object || object->deleting) return;
  const api::Json json = object->Parse();
  NamedObject front{.created = std::string(api::StringAt(json, {"metadata", "creationTimestamp"})),
                    .hosts = HostsOf(key, json, zone_)};
  if (!front.hosts.empty()) {
    named_objects_.emplace(key, std::move(front));
  } else if (api::StringAt(json, {"spec", "type"}) == "ExternalName") {
    external_.insert(key);
  } else {
    return;
  }
  changed_.Notify();
}

InputCollector::Inputs InputCollector::Take() { return Round(*this).Run(); }

}  // namespace kubefed::dns
