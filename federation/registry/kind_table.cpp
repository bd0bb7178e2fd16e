#include "federation/registry/kind_table.h"

#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

api::KindPtr FindIn(const auto& table, std::string_view api_version, std::string_view resource) {
  const auto found = table.find(resource);
  if (found == table.end()) return nullptr;
  for (const api::KindPtr& kind : found->second) {
    if (kind->ApiVersion() == api_version) return kind;
  }
  return nullptr;
}

}  // namespace

KindTable::KindTable(ObjectCache& cache)
    : subscription_(cache.Observe([this](const Change& change) {
        if (change.Key().resource != api::kDefinitions) return;
        all_.clear();
        defined_.erase(change.Key().name);
        if (change.after) defined_[change.Key().name] = api::KindsOfDefinition(change.after->Parse());
      })) {}

KindTable::Versions KindTable::ByResource(const std::vector<api::KindPtr>& kinds) {
  Versions table;
  for (const api::KindPtr& kind : kinds) table[kind->Resource()].push_back(kind);
  return table;
}

const KindTable::Versions& KindTable::BuiltIn() {
  static const Versions kTable = ByResource(api::BuiltInKinds());
  return kTable;
}

api::KindPtr KindTable::Find(std::string_view api_version, std::string_view resource) const {
  if (defined_.contains(resource)) return FindIn(defined_, api_version, resource);
  const api::KindPtr learnt = FindIn(learnt_, api_version, resource);
  return learnt ? learnt : FindIn(BuiltIn(), api_version, resource);
}

void KindTable::CheckNamesAreFree(const api::Key& definition, std::string_view kind) const {
  if (BuiltIn().contains(definition.name)) throw Forbidden(definition, "that resource is built in");
  for (const Versions* table : {&BuiltIn(), &defined_}) {
    for (const auto& [resource, kinds] : *table) {
      if (!kinds.empty() && kinds.front()->name == kind && kinds.front()->group == GroupOf(definition.name))
        throw Forbidden(definition, "its kind is already that of " + resource);
    }
  }
}

const std::vector<api::KindPtr>& KindTable::All() {
  if (!all_.empty()) return all_;
  for (const api::KindPtr& kind : api::BuiltInKinds())
    all_.push_back(Find(kind->ApiVersion(), kind->Resource()));
  for (const auto& [resource, kinds] : defined_) all_.insert(all_.end(), kinds.begin(), kinds.end());
  for (const auto& [resource, kinds] : learnt_) {
    for (const api::KindPtr& kind : kinds) {
      if (!defined_.contains(resource) && !FindIn(BuiltIn(), kind->ApiVersion(), resource))
        all_.push_back(kind);
    }
  }
  return all_;
}

void KindTable::SetLearnt(std::vector<api::KindPtr> kinds) {
  learnt_ = ByResource(kinds);
  all_.clear();
}

}  // namespace kubefed::registry
