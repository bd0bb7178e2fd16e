#include "sync/catalog.h"

#include <algorithm>

#include "federation/api/names.h"
#include "federation/base/crypto.h"
#include "federation/registry/access.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

std::string ContentOf(api::Json object) {
  api::Erase(object, {"status"});
  for (const std::string_view field : {"resourceVersion", "managedFields"})
    api::Erase(object, {"metadata", field});
  return base::EncodeHex(base::Sha256(api::Serialize(object)).substr(0, 16));
}

void SetEdition(Entry& entry, api::Json json) {
  const EditionPtr before = entry.plain.edition;
  const bool same_object = before && entry.object && before->object->uid == entry.object->uid;
  const bool was_planned = !entry.orders.empty() || entry.unplanned;
  if (!same_object || !entry.NeedsOrders()) {
    entry.orders.clear();
    entry.holdup.clear();
    entry.shortfall.clear();
    entry.unplanned = nullptr;
  }
  const bool tracked = entry.object && (HasStatus(entry.key.resource) || entry.NeedsOrders());
  const std::string content = std::exchange(entry.content, tracked ? ContentOf(std::move(json)) : "");
  if (same_object && tracked && content == entry.content) {
    before->object = entry.object;
    return;
  }
  entry.plain.edition = entry.object ? std::make_shared<Edition>(Edition{entry.object, entry.object->revision,
                                                                         entry.directives.overrides})
                                     : nullptr;
  if (same_object && entry.NeedsOrders() && !was_planned) entry.unplanned = before;
}

const Directives* DirectivesOf(const EntryPtr& entry) {
  return entry && entry->object ? &entry->directives : nullptr;
}

}  // namespace

Bounds Entry::GetBounds() const {
  return {.key = key, .own = directives, .ns = DirectivesOf(ns), .release = DirectivesOf(release)};
}

Adopt Entry::Adoption() const { return std::max(directives.adopt, ns ? ns->directives.adopt : Adopt::kNo); }

bool Entry::NeedsOrders() const {
  return directives.preferences || !directives.rollout.waves.empty() || key.resource == kJobs;
}

const Order* Entry::OrderFor(std::string_view cluster) const {
  if (!NeedsOrders()) return &plain;
  const auto found = orders.find(cluster);
  return found == orders.end() ? nullptr : &found->second;
}

Catalog::~Catalog() {
  // A Namespace may be of its own release, and so hold itself.
  for (const auto& [id, entry] : held_) entry->release.reset();
}

EntryPtr Catalog::Intern(const api::Key& key) {
  const auto [slot, added] = index_.try_emplace(key);
  if (!added) return slot->second.lock();
  EntryPtr entry(new Entry{.id = ++last_id_, .key = key}, [this, slot = slot](const Entry* unused) {
    index_.erase(slot);
    delete unused;
  });
  slot->second = entry;
  return entry;
}

EntryPtr Catalog::Set(const api::Key& key, api::ObjectPtr object) {
  EntryPtr entry = Intern(key);
  api::Json json = object ? object->Parse() : api::Json();
  const api::JsonArray& finalizers = api::ArrayAt(json, {"metadata", "finalizers"});
  entry->awaits_copies =
      object && object->deleting && std::ranges::count(finalizers, api::Json("foregroundDeletion")) > 0;
  entry->object = std::move(object);
  entry->directives = ReadDirectives(key, json);
  entry->needs = entry->directives.needs_role && key.resource.ends_with("bindings.rbac.authorization.k8s.io")
                     ? Intern(registry::RoleOf(key, json))
                     : nullptr;
  if (IsCustom(key.resource))
    entry->needs = Intern({.resource = std::string(api::kDefinitions), .name = key.resource});
  if (key.resource == api::kClusters) {
    clusters_.erase(key.name);
    if (entry->object) clusters_.emplace(key.name, api::ReadCluster(json));
  }
  SetEdition(*entry, std::move(json));
  if (!key.ns.empty()) entry->ns = Intern(NamespaceKey(key.ns));
  if (entry->release) entry->release->released.erase(entry->id);
  const std::string& release = entry->directives.release_namespace;
  entry->release = release.empty() ? nullptr : Intern(NamespaceKey(release));
  if (entry->release) entry->release->released.insert(entry->id);
  HoldOrDrop(entry);
  return entry;
}

void Catalog::Bury(registry::Tombstone tombstone, base::Instant now) {
  const EntryPtr entry = Intern(tombstone.key);
  Grave& grave = entry->graves[tombstone.uid];
  grave = {.tombstone = std::move(tombstone), .since = now};
  HoldOrDrop(entry);
}

void Catalog::Unbury(const registry::Tombstone& tombstone) {
  const EntryPtr entry = Intern(tombstone.key);
  entry->graves.erase(tombstone.uid);
  HoldOrDrop(entry);
}

EntryPtr Catalog::Find(const api::Key& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : found->second.lock();
}

std::vector<EntryPtr> Catalog::All() const {
  std::vector<EntryPtr> all;
  all.reserve(index_.size());
  for (const auto& [key, entry] : index_) all.push_back(entry.lock());
  return all;
}

std::vector<EntryPtr> Catalog::OfResource(const std::string& resource, const std::string& ns) const {
  std::vector<EntryPtr> found;
  Append(resource, ns, found);
  return found;
}

std::vector<EntryPtr> Catalog::InNamespace(const std::string& ns) const {
  std::vector<EntryPtr> found;
  for (auto at = index_.begin(); at != index_.end();
       at = index_.lower_bound({.resource = at->first.resource + '\0'})) {
    Append(at->first.resource, ns, found);
  }
  return found;
}

std::vector<EntryPtr> Catalog::NamedLike(const api::Key& like) const {
  std::vector<EntryPtr> found;
  for (auto at = index_.lower_bound(like); at != index_.end() && at->first.resource == like.resource &&
                                           at->first.ns == like.ns && at->first.name.starts_with(like.name);
       ++at) {
    found.push_back(at->second.lock());
  }
  return found;
}

Bounds Catalog::BoundsOf(const api::Key& key, const Directives& directives) const {
  const auto of_namespace = [&](const std::string& name) -> const Directives* {
    if (name.empty()) return nullptr;
    const api::Key ns = NamespaceKey(name);
    return ns == key ? &directives : DirectivesOf(Find(ns));
  };
  return {.key = key,
          .own = directives,
          .ns = of_namespace(key.ns),
          .release = of_namespace(directives.release_namespace)};
}

std::vector<EntryPtr> Catalog::BoundBy(const EntryPtr& ns) const {
  std::vector<EntryPtr> found = InNamespace(ns->key.name);
  for (const uint64_t id : ns->released) {
    if (const EntryPtr& entry = held_.at(id); entry->ns != ns && entry != ns) found.push_back(entry);
  }
  found.push_back(ns);
  return found;
}

void Catalog::HoldOrDrop(const EntryPtr& entry) {
  if (entry->object || !entry->graves.empty()) {
    held_.try_emplace(entry->id, entry);
  } else {
    held_.erase(entry->id);
  }
}

void Catalog::Append(const std::string& resource, const std::string& ns, std::vector<EntryPtr>& found) const {
  for (auto at = index_.lower_bound({.resource = resource, .ns = ns});
       at != index_.end() && at->first.resource == resource && (ns.empty() || at->first.ns == ns); ++at) {
    found.push_back(at->second.lock());
  }
}

api::Key NamespaceKey(std::string name) {
  return {.resource = std::string(api::kNamespaces), .name = std::move(name)};
}

}  // namespace kubefed::sync
