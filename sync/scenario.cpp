#include "sync/scenario.h"

#include "federation/api/names.h"
#include "sync/division.h"
#include "sync/pacer.h"
#include "sync/rehearsal.h"

namespace kubefed::sync {

Scenario::Scenario(registry::Registry& registry, const Fleet& fleet, const Lanes& lanes,
                   const Conductor& conductor)
    : renderer(fleet.federation, registry),
      registry_(registry),
      fleet_(fleet),
      lanes_(lanes),
      conductor_(conductor) {
  for (const auto& [name, lane] : lanes) clusters_.emplace(name, lane.Cluster());
}

EntryPtr Scenario::Mirror(const api::Key& key) {
  const auto [slot, added] = mirrored_.try_emplace(key, catalog.Intern(key));
  const EntryPtr& entry = slot->second;
  const EntryPtr real = added ? fleet_.catalog.Find(key) : nullptr;
  if (!real) return entry;
  catalog.Set(key, real->object);
  // A copy of the edition, since a write here must not reach the real one.
  if (real->plain.edition) *entry->plain.edition = *real->plain.edition;
  entry->graves = real->graves;
  entry->orders = real->orders;
  entry->unplanned = real->unplanned;
  MirrorRelatives(*entry);
  return entry;
}

void Scenario::MirrorRelatives(const Entry& entry) {
  for (const EntryPtr& relative : {entry.ns, entry.release, entry.needs}) {
    if (relative) Mirror(relative->key);
  }
}

void Scenario::Write(const api::ObjectPtr& object) {
  const api::Key& key = object->key;
  if (key.resource == api::kClusters) {
    clusters_[key.name] = api::ReadCluster(object->Parse());
    changed_clusters_.insert(key.name);
    return;
  }
  const EntryPtr entry = Mirror(key);
  if (entry->object != object) catalog.Set(key, object);
  MirrorRelatives(*entry);
  subjects_[key] = {.entry = entry, .written = true, .everywhere = true};
}

void Scenario::Unjoin(const std::string& cluster, bool delete_copies) {
  clusters_[cluster].annotations[std::string(api::kLeaving)] = "true";
  changed_clusters_.insert(cluster);
  if (!delete_copies) abandoned_ = cluster;
}

base::Task<> Scenario::Settle() {
  Pacer pacer(fleet_.scheduler);
  std::vector<EntryPtr> bound;
  for (const auto& [key, subject] : subjects_) {
    const EntryPtr real = fleet_.catalog.Find(key);
    const Directives& edited = subject.entry->directives;
    if (!real ||
        (real->object && PlacesAlike(real->directives, edited) && real->directives.adopt == edited.adopt))
      continue;
    if (key.resource == api::kNamespaces)
      std::ranges::copy(fleet_.catalog.BoundBy(real), std::back_inserter(bound));
    if (key.resource == api::kDefinitions)
      std::ranges::copy(fleet_.catalog.OfResource(key.name), std::back_inserter(bound));
  }
  const size_t everywhere = bound.size();
  if (!changed_clusters_.empty()) std::ranges::copy(fleet_.catalog.All(), std::back_inserter(bound));
  for (size_t i = 0; i < bound.size(); ++i) {
    co_await pacer.Breathe();
    if (!bound[i]->object || bound[i]->directives.local) continue;
    const EntryPtr entry = Mirror(bound[i]->key);
    if (entry->object)
      subjects_.try_emplace(
          entry->key, Subject{.entry = entry, .everywhere = i < everywhere || entry->directives.preferences});
  }
  for (const auto& item : subjects_) {
    co_await pacer.Breathe();
    if (item.second.entry->NeedsOrders()) GiveOrders(*item.second.entry);
  }
}

void Scenario::GiveOrders(Entry& entry) {
  const EntryPtr real = fleet_.catalog.Find(entry.key);
  std::vector<Standing> standings;
  for (const auto& [name, cluster] : clusters_) {
    if (Place(entry.GetBounds(), cluster) != Verdict::kSelected) continue;
    const Lane* lane = FindLane(lanes_, name);
    Standing& standing =
        standings.emplace_back(lane && real && real->object ? lane->StandingOf(*real) : Standing());
    standing.cluster = &cluster;
    standing.failed_over = conductor_.HasFailedOver(name);
  }
  const api::Json object = entry.object->Parse();
  History history = Archive(registry_).Read(entry.object->uid);
  Soak soak;
  // Only the end of the rollout matters here.
  const EditionLookup no_earlier = [](api::Revision) { return nullptr; };
  entry.directives.rollout.soak = {};
  Advance(history, soak, entry, object, standings, no_earlier, fleet_.scheduler.Now());

  // And again, once every cluster runs what it was given.
  const Divisible* kind = FindDivisible(entry.key.resource);
  for (Standing& standing : standings) {
    const int64_t share = CountOf(history.shares, standing.cluster->name);
    standing.delivered = history.revision;
    standing.report = nullptr;
    // A pause only delays a wave.
    standing.reachable = standing.listing = false;
    if (kind && kind->moves && !standing.failed_over)
      standing.report =
          std::make_shared<const Report>(Report{.desired = share, .running = share, .available = share});
  }
  entry.shortfall = Advance(history, soak, entry, object, standings, no_earlier, fleet_.scheduler.Now());
  entry.orders = OrdersOf(history, entry, object, [&](api::Revision) { return entry.plain.edition; });
}

bool Scenario::BearsOn(const Entry& entry, const api::Cluster& cluster) const {
  const EntryPtr real = fleet_.catalog.Find(entry.key);
  const Lane* lane = FindLane(lanes_, cluster.name);
  if (!real || !real->object || !lane) return true;
  const Verdict verdict = Place(entry.GetBounds(), cluster);
  if (verdict != Place(real->GetBounds(), lane->Cluster())) return true;
  if (verdict != Verdict::kSelected) return false;
  const Order* before = real->OrderFor(cluster.name);
  const Order* after = entry.OrderFor(cluster.name);
  if ((before && after && before->patch != after->patch) || real->Adoption() != entry.Adoption()) return true;
  try {
    return PatchesFor(real->directives.overrides, lane->Cluster()) !=
           PatchesFor(entry.directives.overrides, cluster);
  } catch (const std::invalid_argument&) {
    // An override names a label that the cluster lacks, before or after.
    return true;
  }
}

}  // namespace kubefed::sync
