#include "sync/kinds/dropped_fields.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include <fmt/core.h>
#include <fmt/format.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/schema.h"
#include "federation/api/schema/typed.h"
#include "federation/base/log.h"
#include "sync/kinds/annotation_keys.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::Type;

// Whether leaving the value out would ask for the same. In Go, a field that is a pointer tells false from
// unset.
bool MeansUnset(const Type& parent, std::string_view name, const Json& value) {
  if (const api::JsonObject* entries = value.if_object()) {
    return std::ranges::all_of(
        *entries, [&](const auto& entry) { return MeansUnset(parent.Of(name), entry.key(), entry.value()); });
  }
  if (value.is_null() || (value.is_array() && value.get_array().empty())) return true;
  // Charts spell this default out, and a member without user namespaces does just that.
  if (name == "hostUsers" && value == true) return true;
  const api::Field* field = parent.Find(name);
  return (!field || !field->pointer) && (value == "" || value == 0 || value == false);
}

void FindDrops(const Type& type, const Json& sent, const Json& held, const std::string& path,
               std::vector<std::string>& dropped);

// Admission may add, remove and reorder items. Only those that can be told to be the same are compared.
void FindDropsInItems(const Type& list, const api::JsonArray& sent, const api::JsonArray& held,
                      const std::string& path, std::vector<std::string>& dropped) {
  const auto identity = [&](const Json& item) {
    return list.keys.empty() ? std::string(api::StringAt(item, {"name"})) : api::ItemElement(list, item);
  };
  std::unordered_map<std::string, const Json*> by_identity;
  for (const Json& item : held) {
    if (const auto [slot, added] = by_identity.emplace(identity(item), &item); !added) slot->second = nullptr;
  }
  for (size_t i = 0; i < sent.size(); ++i) {
    const std::string name = identity(sent[i]);
    const auto found = name.empty() ? by_identity.end() : by_identity.find(name);
    const Json* match = found == by_identity.end() ? nullptr : found->second;
    if (name.empty() && sent.size() == held.size()) match = &held[i];
    if (match) FindDrops(list.Item(), sent[i], *match, fmt::format("{}[{}]", path, i), dropped);
  }
}

void FindDrops(const Type& type, const Json& sent, const Json& held, const std::string& path,
               std::vector<std::string>& dropped) {
  if (api::Equal(sent, held)) return;
  if (sent.is_array() && held.is_array())
    return FindDropsInItems(type, sent.get_array(), held.get_array(), path, dropped);
  if (!sent.is_object() || !held.is_object()) return;
  for (const auto& entry : sent.get_object()) {
    const std::string_view name = entry.key();
    const std::string inner = fmt::format("{}{}{}", path, path.empty() ? "" : ".", name);
    if (const Json* kept = api::Find(held, {name})) {
      FindDrops(type.Of(name), entry.value(), *kept, inner, dropped);
    } else if (!MeansUnset(type, name, entry.value())) {
      dropped.push_back(inner);
    }
  }
}

}  // namespace

std::vector<std::string> DroppedFields(const api::Kind& kind, Json sent, const Json& held) {
  for (const std::string_view field : {"apiVersion", "kind", "metadata"}) api::Erase(sent, {field});
  if (const auto strip = RulesFor(kind.Resource()).strip_normalized) strip(sent);
  std::vector<std::string> dropped;
  FindDrops(kind.schema->Root(), sent, held, "", dropped);
  return dropped;
}

std::vector<std::string> UnappliedMetadata(const Json& declared, const Json& held) {
  std::vector<std::string> unapplied;
  for (const std::string_view field : {"labels", "annotations"}) {
    for (const auto& [key, value] : api::StringMapAt(declared, {"metadata", field})) {
      const bool is_helms = key.starts_with("meta.helm.sh/") ||
                            (key == "app.kubernetes.io/managed-by" && value == "Helm") ||
                            (key == "name" && value == api::StringAt(declared, {"metadata", "name"}));
      const Json* present = api::Find(held, {"metadata", field, key});
      if (!is_helms && !IsFederationKey(key) && (!present || *present != Json(value)))
        unapplied.push_back(key);
    }
  }
  return unapplied;
}

std::string FirstFew(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 8;
  const std::string rest =
      names.size() > kMostNamed ? fmt::format(" and {} more", names.size() - kMostNamed) : "";
  return base::Shortened(
      fmt::format("{}{}", fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "), rest));
}

}  // namespace kubefed::sync
