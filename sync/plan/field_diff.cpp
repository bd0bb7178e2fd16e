#include "sync/plan/field_diff.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/policy.h"

namespace kubefed::sync {
namespace {

using api::Json;

constexpr size_t kLongestValue = 200;
constexpr size_t kContext = 30;

void KeepContent(Json& object) {
  api::Erase(object, {"status"});
  for (const std::string_view field :
       {"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"})
    api::Erase(object, {"metadata", field});
  for (const std::string_view key : {api::kLastApplied, api::kCopyAnnotation, kSentAnnotation})
    api::Erase(object, {"metadata", "annotations", key});
  api::Erase(object, {"metadata", "labels", api::kOwnerLabel});
  for (const std::string_view field : {"labels", "annotations"}) {
    if (api::ObjectAt(object, {"metadata", field}).empty()) api::Erase(object, {"metadata", field});
  }
}

std::string Child(const std::string& path, std::string_view key) {
  if (key.empty() || key.find_first_of(".[] ") != std::string_view::npos)
    return fmt::format("{}[{}]", path, key);
  return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

// Any other annotation may repeat the data, as the overrides and the tools' own records do.
bool IsHarmlessInSecret(std::string_view path) {
  constexpr std::string_view kAnnotation = "metadata.annotations[";
  if (!path.starts_with(kAnnotation))
    return path == "type" || path == "immutable" || path.starts_with("metadata.labels");
  const std::string_view key = path.substr(kAnnotation.size(), path.size() - kAnnotation.size() - 1);
  return IsFederationKey(key) && key != api::kOverrides;
}

// Long values start a little before their first difference.
void Shorten(std::string& a, std::string& b) {
  if (std::max(a.size(), b.size()) <= kLongestValue) return;
  const auto alike = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  for (std::string* text : {&a, &b}) {
    if (alike > kContext) text->replace(0, alike - kContext, "...");
    if (text->size() > kLongestValue) text->replace(kLongestValue, std::string::npos, "...");
  }
}

// By name if every item has its own, or else by position.
std::vector<std::string> ItemNames(const api::JsonArray& items) {
  std::vector<std::string> names;
  for (const Json& item : items) names.emplace_back(api::StringAt(item, {"name"}));
  const std::set<std::string> distinct(names.begin(), names.end());
  if (distinct.size() == names.size() && !distinct.contains("")) return names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  return names;
}

using Parts = std::map<std::string, std::pair<const Json*, const Json*>>;

bool HasParts(const Json* value) {
  if (value && value->is_array())
    return !value->get_array().empty() && value->get_array().front().is_object();
  return value && value->is_object() && !value->get_object().empty();
}

void AddParts(const std::string& path, const Json& value, const Json* Parts::mapped_type::* side,
              Parts& parts) {
  for (const auto& field : api::ObjectAt(value, {})) parts[Child(path, field.key())].*side = &field.value();
  const api::JsonArray& items = api::ArrayAt(value, {});
  const std::vector<std::string> names = ItemNames(items);
  for (size_t i = 0; i < items.size(); ++i) parts[fmt::format("{}[{}]", path, names[i])].*side = &items[i];
}

class Differ {
 public:
  explicit Differ(bool secret) : secret_(secret) {}

  void Compare(const std::string& path, const Json* before, const Json* after) {
    if (before && after && api::Equal(*before, *after)) return;
    const bool alike = !before || !after || before->kind() == after->kind();
    if (!alike || !(HasParts(before) || HasParts(after))) return Note(path, before, after);
    Parts parts;
    if (before) AddParts(path, *before, &Parts::mapped_type::first, parts);
    if (after) AddParts(path, *after, &Parts::mapped_type::second, parts);
    const size_t known = count_;
    for (const auto& [part, sides] : parts) Compare(part, sides.first, sides.second);
    if (count_ > known) return;
    const Json old_order = api::ToJson(ItemNames(api::ArrayAt(*before, {})));
    const Json new_order = api::ToJson(ItemNames(api::ArrayAt(*after, {})));
    Note(path + " (order)", &old_order, &new_order);
  }

  std::vector<api::FieldChange> Finish() && {
    if (count_ > changes_.size())
      changes_.push_back({.path = fmt::format("({} more)", count_ - changes_.size())});
    return std::move(changes_);
  }

 private:
  void Note(const std::string& path, const Json* before, const Json* after) {
    if (++count_ > kMostFieldsShown) return;
    const bool masked = secret_ && !IsHarmlessInSecret(path);
    const auto text = [&](const Json* value) -> std::string {
      if (!value) return "";
      return masked ? "***" : api::Serialize(*value);
    };
    api::FieldChange& change = changes_.emplace_back(api::FieldChange{path, text(before), text(after)});
    Shorten(change.before, change.after);
  }

  bool secret_;
  size_t count_ = 0;
  std::vector<api::FieldChange> changes_;
};

}  // namespace

std::vector<api::FieldChange> DiffFields(const api::Key& key, Json before, Json after) {
  KeepContent(before);
  KeepContent(after);
  Differ differ(key.resource == api::kSecrets);
  differ.Compare("", &before, &after);
  return std::move(differ).Finish();
}

}  // namespace kubefed::sync
