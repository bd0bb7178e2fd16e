#include "sync/dns/records.h"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

namespace kubefed::dns {
namespace {

using AddressesByMember = std::vector<const MemberAddresses*>;

// A place is what stands between "svc" and the zone in a Service's name: ".AZ.REGION", ".REGION", or
// nothing for the whole federation.
class Topology {
 public:
  explicit Topology(const Sites& sites) {
    for (const auto& [cluster, site] : sites) {
      const std::string region = "." + boost::to_lower_copy(site.region);
      if (!Add(cluster, region, "")) continue;
      for (const std::string& zone : site.zones)
        Add(cluster, "." + boost::to_lower_copy(zone) + region, region);
    }
  }

  // Each place, with the one that it falls back to.
  [[nodiscard]] const api::StringMap& Fallbacks() const { return fallbacks_; }

  [[nodiscard]] std::map<std::string, AddressesByMember> ByPlace(
      const AddressesByMember& member_addresses) const {
    std::map<std::string, AddressesByMember> grouped;
    for (const MemberAddresses* entrance : member_addresses) {
      const auto [first, last] = places_.equal_range(entrance->cluster);
      for (auto place = first; place != last; ++place) grouped[place->second].push_back(entrance);
    }
    return grouped;
  }

 private:
  bool Add(const std::string& cluster, const std::string& place, const std::string& fallback) {
    if (!IsHostName(std::string_view(place).substr(1))) return false;
    fallbacks_.emplace(place, fallback);
    places_.emplace(cluster, place);
    return true;
  }

  api::StringMap fallbacks_;
  std::multimap<std::string, std::string> places_;
};

void Append(const Claim& claim, AddressesByMember& member_addresses) {
  for (const MemberAddresses& entrance : claim.member_addresses) member_addresses.push_back(&entrance);
}

class Planner {
 public:
  Planner(const Zone& zone, const Sites& sites, const Published& published)
      : zone_(zone),
        sites_(sites),
        published_(published),
        topology_(sites),
        service_infix_("." + zone.federation + ".svc") {}

  void AddService(const Claim& claim) {
    const std::string& ns = claim.key.ns;
    const auto name_in = [&](std::string_view place) {
      return fmt::format("{}.{}{}{}.{}", claim.key.name, ns, service_infix_, place, zone_.name);
    };
    const std::string global = name_in("");
    if (!IsHostName(global)) return Refuse(claim, global, "it is not a valid DNS name");
    if (!IsFree(claim, global)) return;
    AddressesByMember member_addresses;
    Append(claim, member_addresses);
    const bool served = AddServed(global, ns, member_addresses);
    if (!served && !KeepLast(global, ns, member_addresses)) return;

    std::map<std::string, AddressesByMember> by_place = topology_.ByPlace(member_addresses);
    for (const auto& [place, fallback] : topology_.Fallbacks()) {
      const std::string name = name_in(place);
      if (!IsHostName(name) || !IsFree(claim, name)) continue;
      if (served ? AddServed(name, ns, by_place[place]) : KeepLast(name, ns, {})) continue;
      plan_.records[name] = {.ns = ns, .ttl_seconds = zone_.ttl_seconds, .alias = name_in(fallback)};
    }
  }

  // Ingresses of one namespace may share a host.
  void AddHost(const std::string& host, const std::vector<const Claim*>& claims) {
    const std::string& ns = Holder(host, claims);
    AddressesByMember member_addresses;
    for (const Claim* claim : claims) {
      if (host.contains(service_infix_ + ".")) {
        Refuse(*claim, host, "names of this form are kept for Services");
      } else if (claim->key.ns != ns) {
        Refuse(*claim, host, fmt::format("namespace {} claimed it first", ns));
      } else if (IsFree(*claim, host)) {
        Append(*claim, member_addresses);
      }
    }
    if (!member_addresses.empty() && !AddServed(host, ns, member_addresses))
      KeepLast(host, ns, member_addresses);
  }

  // Unknown is not absent: the object behind a name may be newer than a restored backup, and still serve.
  Plan Finish() && {
    for (const std::string& name : published_.unknown) {
      if (plan_.records.emplace(name, published_.ours.at(name)).second) plan_.strays.insert(name);
    }
    return std::move(plan_);
  }

 private:
  // Whoever has the name has the older claim, even against an older Ingress that is edited to ask for it.
  [[nodiscard]] const std::string& Holder(const std::string& host,
                                          const std::vector<const Claim*>& claims) const {
    const auto rank = [&](const Claim* claim) {
      return std::tuple<bool, const std::string&, const api::Key&>(Last(host, claim->key.ns) == nullptr,
                                                                   claim->created, claim->key);
    };
    return std::ranges::min(claims, {}, rank)->key.ns;
  }

  [[nodiscard]] const Record* Last(const std::string& name, const std::string& ns) const {
    const auto found = published_.ours.find(name);
    return found != published_.ours.end() && found->second.ns == ns ? &found->second : nullptr;
  }

  [[nodiscard]] bool IsDraining(const MemberAddresses& entrance) const {
    const auto site = sites_.find(entrance.cluster);
    return site != sites_.end() && site->second.draining;
  }

  bool IsFree(const Claim& claim, const std::string& name) {
    if (published_.unknown.contains(name) && !Last(name, claim.key.ns)) {
      Refuse(claim, name, "another namespace had it before the hub was restored");
      return false;
    }
    if (published_.ours.contains(name)) return true;
    if (published_.foreign.contains(name)) {
      Refuse(claim, name, "it has records that are not this federation's");
      return false;
    }
    for (std::string_view above = name; above.size() > zone_.name.size();) {
      above.remove_prefix(above.find('.') + 1);
      if (!published_.closed.contains(above)) continue;
      Refuse(claim, name,
             fmt::format("it would change the records under {}, which are not this federation's", above));
      return false;
    }
    return true;
  }

  void Refuse(const Claim& claim, const std::string& name, std::string why) {
    plan_.refusals.push_back({.key = claim.key, .name = name, .why = std::move(why)});
  }

  // Whether anyone serves it.
  bool AddServed(const std::string& name, const std::string& ns, const AddressesByMember& member_addresses) {
    Addresses serving;
    Addresses withdrawn;
    bool unsure = false;
    for (const MemberAddresses* entrance : member_addresses) {
      const MemberAvailability health = IsDraining(*entrance) ? MemberAvailability::kDown : entrance->health;
      unsure = unsure || health == MemberAvailability::kUnknown;
      if (health == MemberAvailability::kUnknown) continue;
      (health == MemberAvailability::kServing ? serving : withdrawn)
          .insert(entrance->addresses.begin(), entrance->addresses.end());
    }
    // Unknown is not absent: any published address may be that of a member whose state is not known yet.
    if (const Record* last = Last(name, ns); last && unsure)
      std::ranges::set_difference(last->addresses, withdrawn, std::inserter(serving, serving.end()));
    if (serving.empty()) return false;
    plan_.records[name] = {.ns = ns, .ttl_seconds = zone_.ttl_seconds, .addresses = std::move(serving)};
    return true;
  }

  // When all look dead, the fault is more likely the hub's own view. Whether there was a record to keep.
  bool KeepLast(const std::string& name, const std::string& ns, const AddressesByMember& member_addresses) {
    const Record* last = Last(name, ns);
    if (!last || last->Targets().empty()) return false;
    Record& kept = plan_.records[name] = *last;
    kept.ttl_seconds = zone_.ttl_seconds;
    const auto is_kept = [&](const std::string& address) { return kept.addresses.contains(address); };
    for (const MemberAddresses* entrance : member_addresses) {
      if (!IsDraining(*entrance) || std::ranges::none_of(entrance->addresses, is_kept)) continue;
      std::vector<std::string>& names = plan_.lingering[entrance->cluster];
      if (names.empty() || names.back() != name) names.push_back(name);
    }
    return true;
  }

  const Zone& zone_;
  const Sites& sites_;
  const Published& published_;
  Topology topology_;
  std::string service_infix_;
  Plan plan_;
};

}  // namespace

std::vector<std::string> Record::Targets() const {
  if (!alias.empty()) return {alias};
  return {addresses.begin(), addresses.end()};
}

void Record::AddTarget(const std::string& target) {
  if (std::string address = CanonicalAddress(target); !address.empty()) {
    addresses.insert(std::move(address));
  } else if (IsHostName(target)) {
    alias = target;
  }
}

Plan ComputeRecords(const Zone& zone, const Sites& sites, const std::vector<Claim>& claims,
                    const Published& published) {
  Planner planner(zone, sites, published);
  std::map<std::string, std::vector<const Claim*>> by_host;
  for (const Claim& claim : claims) {
    // What is placed nowhere has given up its addresses, and they may be someone else's by now.
    if (claim.member_addresses.empty()) continue;
    if (claim.host.empty()) {
      planner.AddService(claim);
    } else {
      by_host[claim.host].push_back(&claim);
    }
  }
  for (const auto& [host, rivals] : by_host) planner.AddHost(host, rivals);
  return std::move(planner).Finish();
}

Records Changes(const Records& from, const Records& to) {
  Records changes;
  for (const auto& [name, record] : from) {
    if (!to.contains(name)) changes[name] = {};
  }
  for (const auto& [name, record] : to) {
    if (const auto old = from.find(name); old == from.end() || old->second != record) changes[name] = record;
  }
  return changes;
}

}  // namespace kubefed::dns
