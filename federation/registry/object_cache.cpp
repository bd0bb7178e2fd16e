#include "federation/registry/object_cache.h"

#include <stdexcept>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/registry/encoding.h"

namespace kubefed::registry {
namespace {

constexpr std::string_view kObjectPrefix = "objects/";
constexpr std::string_view kTombstonePrefix = "tombstones/";
constexpr std::string_view kRecordPrefix = "records/";

// Reads PREFIX/RESOURCE/NAMESPACE/NAME. No part of a key holds a slash.
api::Key ParseKey(std::string_view text) {
  const auto next = [&text] {
    text.remove_prefix(text.find('/') + 1);
    return std::string(text.substr(0, text.find('/')));
  };
  return {.resource = next(), .ns = next(), .name = next()};
}

Tombstone ParseTombstone(const store::Entry& entry) {
  const api::Json value = api::ParseJson(*entry.value);
  return {.key = ParseKey(entry.key),
          .api_version = std::string(api::StringAt(value, {"apiVersion"})),
          .uid = entry.key.substr(entry.key.rfind('/') + 1),
          .orphan = api::BoolAt(value, {"orphan"})};
}

// The first string that sorts after this one.
std::string Successor(const std::string& text) { return text + '\0'; }

}  // namespace

std::string StoreKey(const api::Key& key) {
  return fmt::format("{}{}/{}/{}", kObjectPrefix, key.resource, key.ns, key.name);
}

std::string StoreKey(const Tombstone& tombstone) {
  const api::Key& key = tombstone.key;
  return fmt::format("{}{}/{}/{}/{}", kTombstonePrefix, key.resource, key.ns, key.name, tombstone.uid);
}

std::string RecordKey(std::string_view name) { return std::string(kRecordPrefix).append(name); }

store::Entry TombstoneEntry(const Tombstone& tombstone) {
  const api::Json value =
      api::JsonObject{{"apiVersion", tombstone.api_version}, {"orphan", tombstone.orphan}};
  return {.key = StoreKey(tombstone), .value = api::Serialize(value)};
}

base::Task<> ObjectCache::Open(store::Store& store) {
  base::Task<api::Revision> opening = store.Open(
      [this](store::Entry entry) {
        Change change = {.revision = entry.revision};
        Absorb(std::move(entry), change);
        if (change.after) observers_.Notify(change);
      },
      [this](api::Revision revision, std::vector<store::Entry> entries) {
        Publish(revision, std::move(entries));
      });
  const api::Revision opened = co_await opening;
  revision_ = std::max(revision_, opened);
}

void ObjectCache::Absorb(store::Entry entry, Change& change) {
  if (entry.key.starts_with(kObjectPrefix)) {
    api::Key key = ParseKey(entry.key);
    auto at = objects_.lower_bound(key);
    if (at != objects_.end() && (*at)->key == key) {
      change.before = *at;
      at = objects_.erase(at);
    }
    if (entry.value)
      change.after = *objects_.insert(at, DecodeObject(std::move(key), *entry.value, change.revision));
  } else if (entry.key.starts_with(kRecordPrefix)) {
    records_.erase(entry.key);
    if (entry.value) records_[entry.key] = std::move(*entry.value);
    record_observers_.Notify(std::string_view(entry.key).substr(kRecordPrefix.size()));
  } else if (!entry.value) {
    tombstones_.erase(entry.key);
  } else if (entry.key.starts_with(kTombstonePrefix)) {
    change.tombstone = tombstones_[entry.key] = ParseTombstone(entry);
  } else {
    throw std::runtime_error("the store holds an entry that this version does not know: " + entry.key);
  }
}

void ObjectCache::Publish(api::Revision revision, std::vector<store::Entry> entries) {
  revision_ = revision;
  Change change = {.revision = revision};
  for (store::Entry& entry : entries) Absorb(std::move(entry), change);
  if (change.before || change.after) observers_.Notify(change);
}

api::ObjectPtr ObjectCache::Find(const api::Key& key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : *found;
}

ObjectCache::Range ObjectCache::List(const std::string& resource, const std::string& ns) const {
  const api::Key end = ns.empty() ? api::Key{Successor(resource)} : api::Key{resource, Successor(ns)};
  return {objects_.lower_bound(api::Key{resource, ns}), objects_.lower_bound(end)};
}

std::vector<ObjectCache::Range> ObjectCache::Contents(const api::Key& container) const {
  std::vector<Range> ranges;
  if (container.resource == api::kDefinitions) {
    ranges.push_back(List(container.name));
  } else {
    for (auto at = objects_.begin(); at != objects_.end(); at = List((*at)->key.resource).end())
      ranges.push_back(List((*at)->key.resource, container.name));
  }
  std::erase_if(ranges, [](const Range& range) { return range.empty(); });
  return ranges;
}

std::vector<Tombstone> ObjectCache::Tombstones() const {
  std::vector<Tombstone> all;
  all.reserve(tombstones_.size());
  for (const auto& [key, tombstone] : tombstones_) all.push_back(tombstone);
  return all;
}

std::optional<std::string> ObjectCache::Record(std::string_view name) const {
  const auto found = records_.find(RecordKey(name));
  return found == records_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace kubefed::registry
