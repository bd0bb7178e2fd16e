#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/registry/registry.h"
#include "sync/placement.h"
#include "sync/report.h"

namespace kubefed::sync {

// One distinct result of an object's overrides.
struct Variant {
  uint64_t digest = 0;
  std::optional<size_t> fields;  // As in Observed.
  std::weak_ptr<const std::string> body;
};

// What the user declared in one edit. Writes of status make no new edition.
struct Edition {
  api::ObjectPtr object;
  api::Revision revision = 0;
  std::vector<Override> overrides;
  // By a hash of the patches.
  std::map<std::string, Variant> variants;
};
using EditionPtr = std::shared_ptr<Edition>;

// What one selected cluster is to run.
struct Order {
  EditionPtr edition;  // Null: no copy, since it has no share.
  std::optional<int64_t> share;
  std::string patch;  // Sets the share.
  // For a Job: it has been seen there; it is over in the hub; and how it ended there.
  bool seen = false;
  bool over = false;
  ReportPtr outcome;

  [[nodiscard]] bool AsksTheSameAs(const Order& other) const {
    return edition == other.edition && patch == other.patch && over == other.over &&
           !outcome == !other.outcome;
  }
};
// By cluster.
using Orders = std::map<std::string, Order, std::less<>>;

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
  // What else must be in a member first: a custom resource's definition, or a binding's role.
  std::shared_ptr<Entry> needs;
  // By the deleted object's UID. A name that is used again and again can have thousands.
  std::map<std::string, Grave> graves;
  // A member has dropped some of its fields, so its copies are read again after a restart.
  bool had_dropped_fields = false;

  // A digest of the edition, for an object that may get a History.
  std::string content;
  // The order for every cluster, unless it needs orders. Its edition is the present one.
  Order plain;
  // The Conductor's last orders, and why the others wait. They may be for an earlier edition.
  Orders orders;
  std::string holdup;
  // Why the shares do not add up to what was asked.
  std::string shortfall;
  // The edition that was sent freely before it needed orders, until the first are given.
  EditionPtr unplanned;

  [[nodiscard]] bool NeedsOrders() const;
  // Null while the cluster waits for one.
  [[nodiscard]] const Order* OrderFor(std::string_view cluster) const;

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
  // A null object is a deletion. The edition stays if only the status has changed.
  EntryPtr Set(const api::Key& key, api::ObjectPtr object);
  void Bury(registry::Tombstone tombstone, base::Instant now);
  void Unbury(const registry::Tombstone& tombstone);

  [[nodiscard]] EntryPtr Find(const api::Key& key) const;
  [[nodiscard]] std::vector<EntryPtr> All() const;
  // An empty namespace stands for all of them.
  [[nodiscard]] std::vector<EntryPtr> OfResource(const std::string& resource,
                                                 const std::string& ns = "") const;
  [[nodiscard]] std::vector<EntryPtr> InNamespace(const std::string& ns) const;
  // Of that resource and namespace, with a name that begins with that one.
  [[nodiscard]] std::vector<EntryPtr> NamedLike(const api::Key& like) const;
  // The Clusters, by name.
  [[nodiscard]] const std::map<std::string, api::Cluster>& Clusters() const { return clusters_; }
  // What would bound an object with these directives. It refers to the arguments.
  [[nodiscard]] Bounds BoundsOf(const api::Key& key, const Directives& directives) const;
  // What the Namespace's selector bounds, and the Namespace itself.
  [[nodiscard]] std::vector<EntryPtr> BoundBy(const EntryPtr& ns) const;

 private:
  void HoldOrDrop(const EntryPtr& entry);
  void Append(const std::string& resource, const std::string& ns, std::vector<EntryPtr>& found) const;

  uint64_t last_id_ = 0;
  std::map<api::Key, std::weak_ptr<Entry>> index_;
  std::map<uint64_t, EntryPtr> held_;
  std::map<std::string, api::Cluster> clusters_;
};

[[nodiscard]] api::Key NamespaceKey(std::string name);

}  // namespace kubefed::sync
