#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "federation/registry/change.h"
#include "federation/registry/subscribers.h"
#include "federation/store/store.h"

namespace kubefed::registry {

// The store's keys.
[[nodiscard]] std::string StoreKey(const api::Key& key);
[[nodiscard]] std::string StoreKey(const Tombstone& tombstone);
[[nodiscard]] std::string RecordKey(std::string_view name);
[[nodiscard]] store::Entry TombstoneEntry(const Tombstone& tombstone);

// What the store holds, in memory. Only the store's watch changes it, so it shows nothing that is not
// durable.
class ObjectCache {
 public:
  struct ByKey {
    using is_transparent = void;
    bool operator()(const api::ObjectPtr& a, const api::ObjectPtr& b) const { return a->key < b->key; }
    bool operator()(const api::ObjectPtr& a, const api::Key& b) const { return a->key < b; }
    bool operator()(const api::Key& a, const api::ObjectPtr& b) const { return a < b->key; }
  };
  using Objects = std::set<api::ObjectPtr, ByKey>;
  using Range = std::ranges::subrange<Objects::const_iterator>;

  // Observers see each stored object as a create.
  base::Task<> Open(store::Store& store);
  [[nodiscard]] Subscription Observe(std::function<void(const Change&)> observer) {
    return observers_.Add(std::move(observer));
  }

  [[nodiscard]] Subscription ObserveRecords(std::function<void(std::string_view name)> observer) {
    return record_observers_.Add(std::move(observer));
  }

  [[nodiscard]] api::Revision Revision() const { return revision_; }
  [[nodiscard]] api::ObjectPtr Find(const api::Key& key) const;
  [[nodiscard]] const Objects& All() const { return objects_; }
  // In key order. With no namespace, those of every namespace.
  [[nodiscard]] Range List(const std::string& resource, const std::string& ns = "") const;
  // What a Namespace or a CustomResourceDefinition holds. No range is empty.
  [[nodiscard]] std::vector<Range> Contents(const api::Key& container) const;

  [[nodiscard]] std::vector<Tombstone> Tombstones() const;
  [[nodiscard]] std::optional<std::string> Record(std::string_view name) const;

 private:
  // Fills in what the entry says about an object or its tombstone.
  void Absorb(store::Entry entry, Change& change);
  void Publish(api::Revision revision, std::vector<store::Entry> entries);

  api::Revision revision_ = 0;
  Objects objects_;
  std::map<std::string, Tombstone> tombstones_;
  std::map<std::string, std::string> records_;
  Subscribers<const Change&> observers_;
  Subscribers<std::string_view> record_observers_;
};

}  // namespace kubefed::registry
