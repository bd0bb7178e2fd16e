#include "federation/api/schema/typed.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/json/status.h"

namespace kubefed::api {
namespace {

// Null unless the value is one whose parts are owned one by one.
const JsonObject* Entries(const Type& type, const Json* value) {
  const bool divisible = !type.atomic && (type.shape == Shape::kObject || type.shape == Shape::kAny);
  return value && divisible ? value->if_object() : nullptr;
}
const JsonArray* Items(const Type& type, const Json* value) {
  return value && !type.atomic && type.shape == Shape::kArray ? value->if_array() : nullptr;
}

bool IsLeaf(const Type& type, const Json& value) {
  if (!value.is_null()) return !Entries(type, &value) && !Items(type, &value);
  return type.atomic || (type.shape != Shape::kAny && type.shape < Shape::kArray);
}

bool HasParts(const Type& type, const Json* value) {
  const JsonObject* entries = Entries(type, value);
  const JsonArray* items = Items(type, value);
  return (entries && !entries->empty()) || (items && !items->empty());
}

std::string FieldElement(std::string_view name) { return std::string("f:").append(name); }

// Kubernetes tolerates items with one key, as in `env`. They are owned together.
using Groups = std::map<std::string, std::vector<const Json*>>;

Groups GroupItems(const Type& list, const JsonArray* items) {
  Groups groups;
  if (!items) return groups;
  for (const Json& item : *items) groups[ItemElement(list, item)].push_back(&item);
  return groups;
}

// Go writes a struct that is no pointer, and a required list, even when nobody set them.
const Json* Implied(const Type& parent, std::string_view name) {
  static const Json kEmptyObject = JsonObject();
  static const Json kNull;
  const Field* field = parent.native ? parent.Find(name) : nullptr;
  if (!field) return nullptr;
  if (field->default_value.is_object()) return &kEmptyObject;
  return field->required && field->type->shape >= Shape::kArray ? &kNull : nullptr;
}

void AddChild(Changes& changes, std::string element, Changes inner) {
  if (!inner.removed.Empty()) changes.removed.children.push_back({element, std::move(inner.removed)});
  if (!inner.set.Empty()) changes.set.children.push_back({std::move(element), std::move(inner.set)});
}

// A side that is absent is null.
Changes CompareValues(const Type& type, const Json* before, const Json* after);

void CompareEntries(const Type& type, const JsonObject* before, const JsonObject* after, Changes& changes) {
  const auto visit = [&](std::string_view name, const Json* old_value, const Json* new_value) {
    if (before && !old_value) old_value = Implied(type, name);
    if (after && !new_value) new_value = Implied(type, name);
    Changes inner = CompareValues(type.Of(name), old_value, new_value);
    if (!inner.set.Empty() || !inner.removed.Empty()) AddChild(changes, FieldElement(name), std::move(inner));
  };
  static const JsonObject kNone;
  for (const auto& entry : after ? *after : kNone)
    visit(entry.key(), before ? before->if_contains(entry.key()) : nullptr, &entry.value());
  for (const auto& entry : before ? *before : kNone) {
    if (!after || !after->contains(entry.key())) visit(entry.key(), &entry.value(), nullptr);
  }
  changes.set.Sort();
  changes.removed.Sort();
}

Changes CompareGroups(const Type& item, const std::vector<const Json*>& before,
                      const std::vector<const Json*>& after) {
  const auto single = [](const std::vector<const Json*>& group) {
    return group.size() == 1 ? group[0] : nullptr;
  };
  Changes changes;
  if (before.size() > 1 && after.size() > 1) {
    changes.set.member =
        !std::ranges::equal(before, after, [](const Json* a, const Json* b) { return Equal(*a, *b); });
    return changes;
  }
  if (single(before) || single(after)) changes = CompareValues(item, single(before), single(after));
  changes.removed.member |= before.size() > 1;
  changes.set.member |= after.size() > 1;
  return changes;
}

void CompareItems(const Type& list, const JsonArray* before, const JsonArray* after, Changes& changes) {
  if (before && after && Equal(*before, *after)) return;
  Groups old_groups = GroupItems(list, before);
  Groups new_groups = GroupItems(list, after);
  for (const auto& [element, group] : old_groups) new_groups.try_emplace(element);
  for (const auto& [element, group] : new_groups)
    AddChild(changes, element, CompareGroups(list.Item(), old_groups[element], group));
}

Changes CompareValues(const Type& type, const Json* before, const Json* after) {
  Changes changes;
  const bool has_parts = HasParts(type, before) || HasParts(type, after);
  if (has_parts && type.shape == Shape::kArray) {
    CompareItems(type, Items(type, before), Items(type, after), changes);
  } else if (has_parts) {
    CompareEntries(type, Entries(type, before), Entries(type, after), changes);
  }
  if (!before || !after) {
    (before ? changes.removed : changes.set).member = true;
  } else if (!has_parts || IsLeaf(type, *before) || IsLeaf(type, *after)) {
    changes.set.member = !Equal(*before, *after);
  }
  return changes;
}

// The configuration's items take its order. The others stay in front of the shared item that they preceded.
class ListMerger {
 public:
  ListMerger(const Type& list, JsonArray& live, const JsonArray& config)
      : list_(list), live_(live), config_(config) {
    for (size_t i = 0; i < config.size(); ++i) configured_.emplace(ItemElement(list, config[i]), i);
    partners_.resize(config.size());
    for (Json& item : live) {
      const auto found = configured_.find(ItemElement(list, item));
      positions_.push_back(found == configured_.end() ? kUnnamed : found->second);
      if (found != configured_.end()) partners_[found->second].push_back(&item);
    }
  }

  JsonArray Merge() && {
    for (size_t i = 0; i < live_.size(); ++i) {
      if (positions_[i] == kUnnamed) {
        merged_.push_back(std::move(live_[i]));
      } else if (positions_[i] == NextShared()) {
        TakeConfigured(positions_[i] + 1);
      }
    }
    TakeConfigured(config_.size());
    return std::move(merged_);
  }

 private:
  static constexpr size_t kUnnamed = -1;

  size_t NextShared() {
    shared_ = std::max(shared_, taken_);
    while (shared_ < config_.size() && partners_[shared_].empty()) ++shared_;
    return shared_;
  }

  void TakeConfigured(size_t end) {
    for (; taken_ < end; ++taken_) {
      const std::vector<Json*>& partners = partners_[taken_];
      merged_.push_back(partners.size() == 1 ? std::move(*partners[0]) : Json());
      MergeInto(list_.Item(), merged_.back(), config_[taken_]);
    }
  }

  const Type& list_;
  JsonArray& live_;
  const JsonArray& config_;
  std::unordered_map<std::string, size_t> configured_;
  std::vector<size_t> positions_;             // Of each live item, in the configuration.
  std::vector<std::vector<Json*>> partners_;  // The live items with each configured item's key.
  size_t taken_ = 0;
  size_t shared_ = 0;
  JsonArray merged_;
};

}  // namespace

std::string ItemElement(const Type& list, const Json& item) {
  if (list.keys.empty()) return "v:" + Serialize(item);
  Json key = JsonObject();
  for (const std::string& name : list.keys) {
    const Json* value = Find(item, {name});
    const Field* field = value ? nullptr : list.Item().Find(name);
    if (field && !field->default_value.is_null()) value = &field->default_value;
    if (value) key.get_object()[name] = *value;
  }
  return "k:" + Serialize(key);
}

void CheckListKeys(const Type& type, const Json& value) {
  if (const JsonObject* entries = Entries(type, &value)) {
    for (const auto& entry : *entries) CheckListKeys(type.Of(entry.key()), entry.value());
  } else if (const JsonArray* items = Items(type, &value)) {
    std::unordered_set<std::string> seen;
    for (const Json& item : *items) {
      const auto [element, added] = seen.insert(ItemElement(type, item));
      if (item.is_null() || *element == "k:{}") throw BadRequest("an item of a merged list has no key");
      if (!added) throw BadRequest(fmt::format("duplicate entries for key {:.200}", element->substr(2)));
      CheckListKeys(type.Item(), item);
    }
  }
}

FieldSet FieldsOf(const Type& type, const Json& value) {
  FieldSet set{.member = IsLeaf(type, value)};
  if (const JsonObject* entries = Entries(type, &value)) {
    set.children.reserve(entries->size());
    for (const auto& entry : *entries) {
      const Json& inner = entry.value();
      FieldSet child = FieldsOf(type.Of(entry.key()), inner);
      child.member |=
          inner.is_null() || (inner.is_object() && inner.get_object().empty()) || !type.Find(entry.key());
      if (!child.Empty()) set.children.push_back({FieldElement(entry.key()), std::move(child)});
    }
    set.Sort();
  }
  for (const auto& [element, group] : GroupItems(type, Items(type, &value))) {
    set.children.push_back({element, group.size() == 1 ? FieldsOf(type.Item(), *group[0]) : FieldSet()});
    set.children.back().set.member = true;
  }
  return set;
}

FieldSet WithEnclosingFields(const Type& type, FieldSet set) {
  for (FieldSet::Child& child : set.children) {
    const bool field = child.element.starts_with("f:");
    const std::string_view name = std::string_view(child.element).substr(2);
    child.set = WithEnclosingFields(field ? type.Of(name) : type.Item(), std::move(child.set));
    child.set.member |= field && type.Find(name);
  }
  return set;
}

Changes Compare(const Type& type, const Json& before, const Json& after) {
  return CompareValues(type, &before, &after);
}

void MergeInto(const Type& type, Json& live, const Json& config) {
  if (IsLeaf(type, config) || !HasParts(type, &live)) {
    live = config;
  } else if (const JsonObject* entries = Entries(type, &config)) {
    for (const auto& entry : *entries)
      MergeInto(type.Of(entry.key()), live.get_object()[entry.key()], entry.value());
  } else if (const JsonArray* items = Items(type, &config)) {
    live = ListMerger(type, live.get_array(), *items).Merge();
  }
}

void Remove(const Type& type, Json& value, const FieldSet& fields, Emptied emptied) {
  if (fields.children.empty()) return;
  if (Entries(type, &value)) {
    for (const FieldSet::Child& child : fields.children) {
      const std::string_view name = std::string_view(child.element).substr(2);
      Json* inner = child.element.starts_with("f:") ? Find(value, {name}) : nullptr;
      if (inner && child.set.member) {
        value.get_object().erase(name);
      } else if (inner) {
        Remove(type.Of(name), *inner, child.set, emptied);
      }
    }
  } else if (Items(type, &value)) {
    JsonArray kept;
    for (Json& item : value.get_array()) {
      const FieldSet* inner = fields.Find(ItemElement(type, item));
      if (inner && inner->member) continue;
      if (inner) Remove(type.Item(), item, *inner, emptied);
      kept.push_back(std::move(item));
    }
    value = std::move(kept);
  } else {
    return;
  }
  if (emptied == Emptied::kBecomesNull && !HasParts(type, &value)) value = nullptr;
}

}  // namespace kubefed::api
