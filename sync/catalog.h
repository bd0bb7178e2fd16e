#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/registry/registry.h"
#include "sync/placement.h"

namespace kubefed::sync {

// One distinct result of an object's overrides.
struct Variant {
  uint64_t digest = 0;
  std::optional<size_t> fields;  // As in Observed.
  std::weak_ptr<const std::string> body;
};

struct Grave {
  registry::Tombstone tombstone;
  base::Instant since;
};

// All that the hub knows of one name. Every lane shares it.
struct Entry {
  uint64_t id = 0;
  api::Key key;
  api::ObjectPtr object;  // Null if the hub has none.
  Directives directives;
  // It is being deleted, and waits for its copies to go first.
  bool awaits_copies = false;
  std::shared_ptr<Entry> ns;
  std::shared_ptr<Entry> release;
  // Of a Namespace: the ids of the entries whose `release` it is.
  std::set<uint64_t> released;
  std::vector<Grave> graves;
  // By a hash of the patches.
  std::map<std::string, Variant> variants;

  // Needs an object.
  [[nodiscard]] Bounds GetBounds() const;
  // Its own word, or its Namespace's.
  [[nodiscard]] Adopt Adoption() const;
};
using EntryPtr = std::shared_ptr<Entry>;

// The hub's objects and tombstones, by key. An entry with neither lasts while a lane holds it.
class Catalog {
 public:
  Catalog() = default;
  ~Catalog();
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  EntryPtr Intern(const api::Key& key);
  // A null object is a deletion.
  EntryPtr Set(const api::Key& key, api::ObjectPtr object);
  void Bury(registry::Tombstone tombstone, base::Instant now);
  void Unbury(const registry::Tombstone& tombstone);

  [[nodiscard]] EntryPtr Find(const api::Key& key) const;
  [[nodiscard]] std::vector<EntryPtr> All() const;
  // An empty namespace stands for all of them.
  [[nodiscard]] std::vector<EntryPtr> OfResource(const std::string& resource, const std::string& ns = "") const;
  [[nodiscard]] std::vector<EntryPtr> InNamespace(const std::string& ns) const;
  // What the Namespace's selector bounds, and the Namespace itself.
  [[nodiscard]] std::vector<EntryPtr> BoundBy(const EntryPtr& ns) const;

 private:
  void HoldOrDrop(const EntryPtr& entry);
  void Append(const std::string& resource, const std::string& ns, std::vector<EntryPtr>& found) const;

  uint64_t last_id_ = 0;
  std::map<api::Key, std::weak_ptr<Entry>> index_;
  std::map<uint64_t, EntryPtr> held_;
};

[[nodiscard]] api::Key NamespaceKey(std::string name);

}  // namespace kubefed::sync
