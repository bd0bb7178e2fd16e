#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/api/patch/patch.h"
#include "federation/api/schema/schema.h"

namespace kubefed::api {
namespace {

constexpr std::string_view kDirective = "$patch";
constexpr std::string_view kRetainKeys = "$retainKeys";
constexpr std::string_view kSetOrder = "$setElementOrder/";
constexpr std::string_view kDeleteValues = "$deleteFromPrimitiveList/";

// Each repeat goes through the whole item again.
constexpr size_t kMaxRepeats = 32;

StatusError BadPatch(std::string_view problem) {
  return BadRequest(fmt::format("invalid strategic merge patch: {}", problem));
}

const JsonArray& ListOf(const Json& value, std::string_view directive) {
  if (!value.is_array()) throw BadPatch(fmt::format("{} takes a list", directive));
  return value.get_array();
}

bool IsDirective(std::string_view key) {
  return key == kDirective || key == kRetainKeys || key.starts_with(kSetOrder) ||
         key.starts_with(kDeleteValues);
}

// What makes two items of a list the same item.
std::string Identity(const Type& list, const Json& item) {
  const Json* key = item.is_object() ? Find(item, {list.patch_key}) : &item;
  return key ? Serialize(*key) : "";
}

std::string PatchIdentity(const Type& list, const Json& item) {
  if (!list.patch_key.empty() && !Find(item, {list.patch_key}))
    throw BadPatch(fmt::format("an item does not contain declared merge key: {}", list.patch_key));
  return Identity(list, item);
}

// Where each identity first occurs.
using Positions = std::unordered_map<std::string, size_t>;

Positions PositionsIn(const Type& list, const JsonArray& items) {
  Positions positions;
  for (size_t i = 0; i < items.size(); ++i) positions.emplace(Identity(list, items[i]), i);
  return positions;
}

// Items that `wanted` names take its order. The others keep their place among them as far as `old` tells.
void Reorder(const Type& list, JsonArray& items, const Positions& wanted, const Positions& old) {
  struct Entry {
    Json* item;
    size_t rank;
    std::optional<size_t> old;
  };
  std::vector<Entry> named;
  std::vector<Entry> others;
  for (Json& item : items) {
    const std::string identity = Identity(list, item);
    const auto was = old.find(identity);
    const auto position = was == old.end() ? std::nullopt : std::optional(was->second);
    if (const auto rank = wanted.find(identity); rank != wanted.end()) {
      named.push_back({&item, rank->second, position});
    } else {
      others.push_back({&item, position.value_or(SIZE_MAX), position});
    }
  }
  for (std::vector<Entry>* entries : {&named, &others})
    std::ranges::sort(*entries, {}, [](const Entry& entry) { return std::pair(entry.rank, entry.item); });
  JsonArray ordered;
  auto other = others.begin();
  for (const Entry& entry : named) {
    for (; other != others.end() && entry.old && other->rank < *entry.old; ++other)
      ordered.push_back(std::move(*other->item));
    ordered.push_back(std::move(*entry.item));
  }
  for (; other != others.end(); ++other) ordered.push_back(std::move(*other->item));
  items = std::move(ordered);
}

void RemoveItems(const Type& list, JsonArray& items, const Positions& unwanted) {
  const auto is_unwanted = [&](const Json& item) { return unwanted.contains(Identity(list, item)); };
  items.erase(std::remove_if(items.begin(), items.end(), is_unwanted), items.end());
}

void MergeValue(const Type& type, Json& target, const Json& patch);

Json Fresh(const Type& type, const Json& patch) {
  Json value;
  MergeValue(type, value, patch);
  return value;
}

// The items of a patch that are not directives, as they would stand on their own.
JsonArray FreshItems(const Type& list, const JsonArray& patch) {
  JsonArray items;
  for (const Json& item : patch) {
    if (!Find(item, {kDirective})) items.push_back(Fresh(list.Item(), item));
  }
  return items;
}

// Hundreds of overrides may each touch one long list, and to index it for each would stall the hub. This
// gives the same result in one pass, except that it does not gather items that share a key. False if it does
// not apply.
bool MergeFewIntoMany(const Type& list, JsonArray& items, const JsonArray& patch) {
  constexpr size_t kFew = 16;
  constexpr size_t kMany = 256;
  if (patch.size() > kFew || items.size() < kMany) return false;
  std::vector<std::string_view> keys;
  for (const Json& item : patch) {
    const std::string_view key = StringAt(item, {list.patch_key});
    if (key.empty() || Find(item, {kDirective}) || std::ranges::contains(keys, key)) return false;
    keys.push_back(key);
  }
  std::vector<std::optional<size_t>> positions(keys.size());
  std::vector<bool> named(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const auto key = std::ranges::find(keys, StringAt(items[i], {list.patch_key}));
    if (key == keys.end() || positions[key - keys.begin()]) continue;
    positions[key - keys.begin()] = i;
    named[i] = true;
  }
  JsonArray merged;
  merged.reserve(items.size() + patch.size());
  size_t next = 0;
  const auto take_others_before = [&](size_t end) {
    for (; next < end; ++next) {
      if (!named[next]) merged.push_back(std::move(items[next]));
    }
  };
  for (size_t i = 0; i < patch.size(); ++i) {
    take_others_before(positions[i].value_or(0));
    MergeValue(list.Item(), merged.emplace_back(positions[i] ? std::move(items[*positions[i]]) : Json()),
               patch[i]);
  }
  take_others_before(items.size());
  items = std::move(merged);
  return true;
}

void MergeList(const Type& list, JsonArray& items, const JsonArray& patch) {
  if (MergeFewIntoMany(list, items, patch)) return;
  Positions deleted;
  bool replace = false;
  for (const Json& item : patch) {
    const Json* directive = Find(item, {kDirective});
    if (!directive) continue;
    if (*directive == "delete") {
      deleted.emplace(PatchIdentity(list, item), 0);
    } else if (*directive == "replace") {
      replace = true;
    } else {
      throw BadPatch("$patch must be delete or replace");
    }
  }
  if (replace) {
    items = FreshItems(list, patch);
    return;
  }
  RemoveItems(list, items, deleted);
  const Positions old = PositionsIn(list, items);
  Positions positions = old;
  Positions wanted;
  std::unordered_map<std::string, size_t> repeats;
  for (const Json& item : patch) {
    if (Find(item, {kDirective})) continue;
    const std::string identity = PatchIdentity(list, item);
    if (!wanted.emplace(identity, wanted.size()).second && ++repeats[identity] > kMaxRepeats)
      throw BadPatch(fmt::format("a list repeats one item more than {} times", kMaxRepeats));
    const auto [position, added] = positions.emplace(identity, items.size());
    if (added) items.emplace_back(nullptr);
    MergeValue(list.Item(), items[position->second], item);
  }
  Reorder(list, items, wanted, old);
}

void RetainKeys(JsonObject& object, const JsonObject& patch, const JsonArray& keys) {
  std::unordered_set<std::string_view> kept;
  for (const Json& key : keys) kept.insert(StringAt(key, {}));
  for (const auto& entry : patch) {
    if (!entry.value().is_null() && !IsDirective(entry.key()) && !kept.contains(entry.key()))
      throw BadPatch("it sets a field that $retainKeys leaves out");
  }
  for (auto* entry = object.begin(); entry != object.end();)
    entry = kept.contains(entry->key()) ? entry + 1 : object.erase(entry);
}

void CheckOrder(const Type& list, const JsonArray& patch, const JsonArray& order) {
  const auto* next = order.begin();
  for (const Json& item : patch) {
    if (order.empty() || Find(item, {kDirective})) continue;
    const std::string identity = PatchIdentity(list, item);
    next = std::find_if(next, order.end(),
                        [&](const Json& named) { return PatchIdentity(list, named) == identity; });
    if (next == order.end()) throw BadPatch("a list's order does not match its $setElementOrder");
    ++next;
  }
}

// Merges the field, if the patch has it, and then orders it.
void MergeOrdered(const Type& list, Json& target, const Json* patch, const JsonArray& order) {
  const Positions old = PositionsIn(list, ArrayAt(target, {}));
  if (patch) {
    CheckOrder(list, ListOf(*patch, "a field with $setElementOrder"), order);
    MergeValue(list, target, *patch);
  }
  if (target.is_array()) Reorder(list, target.get_array(), PositionsIn(list, order), old);
}

void MergeField(const Type& type, JsonObject& object, const JsonObject& patch, std::string_view key) {
  const Json* value = patch.if_contains(key);
  const Json* order = patch.if_contains(fmt::format("{}{}", kSetOrder, key));
  if (order && (value || object.contains(key))) {
    MergeOrdered(type.Of(key), object[key], value, ListOf(*order, kSetOrder));
  } else if (value && value->is_null()) {
    object.erase(key);
  } else if (value && (object.contains(key) || StringAt(*value, {kDirective}) != "delete")) {
    MergeValue(type.Of(key), object[key], *value);
  }
}

void MergeObject(const Type& type, JsonObject& object, const JsonObject& patch) {
  if (const Json* directive = patch.if_contains(kDirective)) {
    if (*directive != "replace" && *directive != "delete") throw BadPatch("$patch must be delete or replace");
    object.clear();
    if (*directive == "delete") return;
  }
  if (const Json* keys = patch.if_contains(kRetainKeys))
    RetainKeys(object, patch, ListOf(*keys, kRetainKeys));
  for (const auto& entry : patch) {
    const std::string_view key = entry.key();
    if (!IsDirective(key)) MergeField(type, object, patch, key);
    if (key.starts_with(kSetOrder) && !patch.contains(key.substr(kSetOrder.size())))
      MergeField(type, object, patch, key.substr(kSetOrder.size()));
  }
  for (const auto& entry : patch) {
    if (!std::string_view(entry.key()).starts_with(kDeleteValues)) continue;
    const std::string_view key = entry.key().substr(kDeleteValues.size());
    const Positions unwanted = PositionsIn(type.Of(key), ListOf(entry.value(), kDeleteValues));
    if (Json* list = object.if_contains(key); list && list->is_array())
      RemoveItems(type.Of(key), list->get_array(), unwanted);
  }
}

// Directives work on a missing object too: the hub lacks many that a cluster would have filled in.
void MergeValue(const Type& type, Json& target, const Json& patch) {
  if (patch.is_object()) {
    if (!target.is_object() || type.patch_replaces) target.emplace_object();
    MergeObject(type, target.get_object(), patch.get_object());
  } else if (!patch.is_array()) {
    target = patch;
  } else if (target.is_array() && type.patch_merges) {
    MergeList(type, target.get_array(), patch.get_array());
  } else {
    target = FreshItems(type, patch.get_array());
  }
}

}  // namespace

Json StrategicMergePatch(const Kind& kind, Json target, const Json& patch) {
  if (kind.custom) {
    throw Failure(
        415, "UnsupportedMediaType",
        "a custom resource takes no strategic merge patch; use a merge patch, a JSON patch or apply");
  }
  if (!patch.is_object()) throw BadPatch("it must be an object");
  MergeValue(kind.schema->Root(), target, patch);
  return target;
}

}  // namespace kubefed::api
