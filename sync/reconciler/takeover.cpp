#include "sync/reconciler/takeover.h"

#include <algorithm>
#include <array>

#include "federation/api/patch/managed_fields.h"
#include "sync/desired/marks.h"

namespace kubefed::sync {
namespace {

using api::FieldSet;
using api::ManagedFields;

bool IsOurs(const ManagedFields& entry) {
  return entry.manager == kFieldManager && entry.operation == api::Operation::kApply;
}

bool IsDeployer(const ManagedFields& entry) {
  // Not kubectl-label, -annotate, -rollout and their like: those are local edits.
  static constexpr auto kDeployers = std::to_array<std::string_view>(
      {"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace", "kubectl-last-applied",
       "before-first-apply", "helm", "argocd-controller", "argocd-application-controller",
       "kustomize-controller", "helm-controller"});
  return std::ranges::find(kDeployers, entry.manager) != kDeployers.end();
}

FieldSet FieldsOf(const api::Json& live, bool (*chosen)(const ManagedFields&)) {
  FieldSet fields;
  for (const ManagedFields& entry : api::ReadManagedFields(live)) {
    if (entry.subresource.empty() && chosen(entry)) fields = Union(fields, entry.fields);
  }
  return fields;
}

FieldSet OthersFields(const api::Json& live) {
  return FieldsOf(live, [](const ManagedFields& entry) { return !IsOurs(entry); });
}

FieldSet Under(std::string element, FieldSet set) {
  FieldSet parent;
  if (!set.Empty()) parent.children.push_back({.element = std::move(element), .set = std::move(set)});
  return parent;
}

std::vector<FieldSet> FindDisplacers(const FieldSet& declared, const FieldSet& owned,
                                     const FieldSet& others) {
  const bool lost_one = std::ranges::any_of(
      declared.children, [&](const FieldSet::Child& child) { return !owned.Find(child.element); });
  std::vector<FieldSet> found;
  for (const FieldSet::Child& theirs : others.children) {
    if (const FieldSet* ours = declared.Find(theirs.element)) {
      for (FieldSet& below : FindDisplacers(*ours, *owned.Find(theirs.element), theirs.set))
        found.push_back(Under(theirs.element, std::move(below)));
    } else if (lost_one) {
      found.push_back(Under(theirs.element, theirs.set));
    }
  }
  return found;
}

}  // namespace

FieldSet DeployersFields(const api::Json& live) {
  FieldSet fields = FieldsOf(live, IsDeployer);
  // We never send these, so they would be pruned.
  fields.Erase({"f:metadata", "f:finalizers"});
  fields.Erase({"f:metadata", "f:ownerReferences"});
  fields.Erase({"f:status"});
  return fields;
}

FieldSet IntrudingFields(const api::Json& live, std::string_view field) {
  const std::string element = "f:" + std::string(field);
  const FieldSet others = OthersFields(live);
  const FieldSet* below = others.Find(element);
  return below ? Under(element, *below) : FieldSet();
}

std::vector<FieldSet> ReplacedFields(const api::Json& live, const FieldSet& declared) {
  constexpr size_t kMostGuesses = 8;
  FieldSet others = OthersFields(live);
  others.Erase({"f:metadata"});
  others.Erase({"f:status"});
  std::vector<FieldSet> guesses = FindDisplacers(declared, Union(FieldsOf(live, IsOurs), others), others);
  for (const std::string_view strategy : {"strategy", "updateStrategy"}) {
    // A default that nobody owns, and that only one type of strategy allows.
    const std::string element = "f:" + std::string(strategy);
    if (!api::Find(live, {"spec", strategy, "rollingUpdate"}) ||
        !declared.Contains({"f:spec", element, "f:type"}))
      continue;
    guesses.emplace_back().Insert({"f:spec", element, "f:rollingUpdate"});
  }
  if (guesses.size() < 2) return guesses;
  FieldSet all;
  for (const FieldSet& guess : guesses) all = Union(all, guess);
  guesses.resize(std::min(guesses.size(), kMostGuesses));
  guesses.push_back(std::move(all));
  return guesses;
}

api::Json TakeFields(api::Json live, const FieldSet& fields) {
  std::vector<ManagedFields> entries = api::ReadManagedFields(live);
  if (std::ranges::none_of(entries, IsOurs)) {
    entries.push_back({.manager = std::string(kFieldManager),
                       .operation = api::Operation::kApply,
                       .api_version = std::string(api::StringAt(live, {"apiVersion"}))});
  }
  for (ManagedFields& entry : entries) {
    if (IsOurs(entry)) {
      entry.fields = Union(entry.fields, fields);
    } else if (entry.subresource.empty()) {
      entry.fields = Difference(entry.fields, fields);
    }
  }
  api::WriteManagedFields(live, std::move(entries));
  return live;
}

std::string Rivals(const api::Json& live, const FieldSet& declared) {
  std::string names;
  for (const ManagedFields& entry : api::ReadManagedFields(live)) {
    if (!IsOurs(entry) && !Intersection(entry.fields, declared).Empty())
      names += (names.empty() ? "" : ", ") + entry.manager;
  }
  return names;
}

}  // namespace kubefed::sync
