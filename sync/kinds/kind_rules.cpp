#include "sync/kinds/kind_rules.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "federation/api/schema/kind.h"
#include "federation/api/schema/names.h"

namespace kubefed::sync {
namespace {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// Every built-in kind has a row, and so does every other kind that has rules of its own.
const auto& Table() {
  static const auto kTable = [] {
    std::unordered_map<std::string, KindRules, TextHash, std::equal_to<>> table;
    for (const auto family : {BatchKinds, CoreKinds, ExtensionKinds, NetworkKinds, WorkloadKinds}) {
      for (KindRules rules : family()) {
        rules.division.resource = rules.resource;
        table.emplace(rules.resource, rules);
      }
    }
    for (const api::KindPtr& kind : api::BuiltInKinds()) table.try_emplace(kind->Resource());
    return table;
  }();
  return kTable;
}

}  // namespace

const KindRules& RulesFor(std::string_view resource) {
  static const KindRules kCustom = CustomKindRules();
  const auto found = Table().find(resource);
  return found == Table().end() ? kCustom : found->second;
}

bool IsLocal(const api::Key& key, const api::Json& object) {
  const KindRules& rules = RulesFor(key.resource);
  return key.ns == api::kSystemNamespace || key.resource.ends_with(".metrics.k8s.io") ||
         (rules.is_local != nullptr && rules.is_local(object));
}

const Divisible* FindDivisible(std::string_view resource) {
  const Divisible& division = RulesFor(resource).division;
  return division.annotation.empty() ? nullptr : &division;
}

bool IsPreferencesAnnotation(std::string_view key) {
  return !key.empty() && std::ranges::any_of(Table() | std::views::values, [&](const KindRules& rules) {
    return rules.division.annotation == key;
  });
}

}  // namespace kubefed::sync
