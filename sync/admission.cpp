#include "sync/admission.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/names.h"
#include "sync/division.h"
#include "sync/health.h"
#include "sync/kind_rules.h"
#include "sync/sources.h"

namespace kubefed::sync {
namespace {

[[noreturn]] void Refuse(const registry::Proposal& proposal, std::vector<api::Cause> causes) {
  throw api::Invalid(proposal.kind.group, proposal.kind.name, proposal.key.name, std::move(causes));
}

bool Loses(const Bounds& before, const api::Cluster& was, const Bounds& after, const api::Cluster& is) {
  return !RulesFor(before.key.resource).holds_data && Place(before, was) == Verdict::kSelected &&
         Place(after, is) == Verdict::kUnselected;
}

size_t RemovalsByRelabel(const Catalog& catalog, const api::Cluster& was, api::Cluster is) {
  // Leaving is a deliberate request, and needs no confirmation.
  is.annotations = was.annotations;
  size_t removals = 0;
  for (const EntryPtr& entry : catalog.All()) {
    if (entry->object && Loses(entry->GetBounds(), was, entry->GetBounds(), is)) ++removals;
  }
  return removals;
}

size_t RemovalsByNamespaceEdit(const Catalog& catalog, const EntryPtr& ns, const Directives& edited,
                               const std::vector<const api::Cluster*>& clusters) {
  size_t removals = 0;
  for (const EntryPtr& entry : catalog.BoundBy(ns)) {
    if (!entry->object) continue;
    const Bounds before = entry->GetBounds();
    const Bounds after{.key = entry->key,
                       .own = entry == ns ? edited : before.own,
                       .ns = entry->ns == ns ? &edited : before.ns,
                       .release = entry->release == ns ? &edited : before.release};
    for (const api::Cluster* cluster : clusters) removals += Loses(before, *cluster, after, *cluster) ? 1 : 0;
  }
  return removals;
}

void CheckJobDivision(const registry::Proposal& proposal, const Directives& directives) {
  const auto refuse = [&](std::string_view problem) {
    Refuse(proposal, {api::InvalidField(AnnotationField(FindDivisible(kJobs)->annotation), problem)});
  };
  if (proposal.before && ReadDirectives(proposal.key, *proposal.before).preferences.has_value() !=
                             directives.preferences.has_value()) {
    refuse("whether a Job is divided cannot change, since that would repeat work");
  }
  if (!directives.preferences) return;
  if (!api::IntAt(proposal.after, {"spec", "completions"})) refuse("a divided Job needs spec.completions");
  if (api::StringAt(proposal.after, {"spec", "completionMode"}) == "Indexed")
    refuse("an Indexed Job cannot be divided: each cluster would count from zero");
  if (proposal.before && api::IntAt(*proposal.before, {"spec", "completions"}) !=
                             api::IntAt(proposal.after, {"spec", "completions"})) {
    refuse("a divided Job's spec.completions cannot change");
  }
}

// A share falls when replicas move, and the member would take that for a wish to be rid of their data.
void CheckStatefulSetDivision(const registry::Proposal& proposal, const Directives& directives) {
  const bool deletes = api::StringAt(proposal.after, {"spec", "persistentVolumeClaimRetentionPolicy",
                                                      "whenScaled"}) == "Delete";
  const bool may_be_overridden = std::ranges::any_of(directives.overrides, [](const Override& each) {
    return each.patch.find("whenScaled") != std::string::npos;
  });
  if (!directives.preferences || !(deletes || may_be_overridden)) return;
  Refuse(proposal, {api::InvalidField(
                       AnnotationField(FindDivisible(kStatefulSets)->annotation),
                       "moving replicas would delete their claims, so a divided StatefulSet needs "
                       "persistentVolumeClaimRetentionPolicy.whenScaled: Retain, with no override of it")});
}

void RequireConfirmation(const registry::Proposal& proposal, size_t removals) {
  const size_t confirmed = ConfirmedRemovals(api::StringMapAt(proposal.after, {"metadata", "annotations"}));
  if (removals > std::max(kMostUnconfirmedRemovals, confirmed)) {
    const std::string problem = fmt::format(
        "this would remove {0} copies from the members; to confirm, run `kubectl annotate --overwrite {1} "
        "{2} {3}={0}` and try again",
        removals, proposal.kind.singular, proposal.key.name, api::kConfirmRemovals);
    Refuse(proposal,
           {{.reason = "FieldValueForbidden", .message = "Forbidden: " + problem, .field = "metadata"}});
  }
  api::Erase(proposal.after, {"metadata", "annotations", api::kConfirmRemovals});
}

// The data is the source's alone, so a manifest can neither wipe it nor put a placeholder in its place.
void AdmitSource(const registry::Proposal& proposal, const std::string& source) {
  static const api::Json kNothing;
  const api::Json& before = proposal.before ? *proposal.before : kNothing;
  if (api::BoolAt(proposal.after, {"immutable"}))
    Refuse(proposal,
           {api::InvalidField(AnnotationField(api::kSource), "an immutable object cannot follow a source")});
  if (source != api::StringAt(before, {"metadata", "annotations", api::kSource}) && !proposal.may("adopt")) {
    throw api::Forbidden(
        fmt::format("setting {} takes the verb \"adopt\" on {}, since it reads a member's object",
                    api::kSource, proposal.key.resource));
  }
  CopyData(before, proposal.after);
}

}  // namespace

void Admit(const registry::Proposal& proposal, const Catalog& catalog,
           const std::function<std::vector<const api::Cluster*>()>& clusters) {
  const Directives directives = ReadDirectives(proposal.key, proposal.after);
  if (!directives.faults.empty()) Refuse(proposal, directives.faults);
  try {
    CheckOverrides(proposal.kind, proposal.after, directives.overrides);
  } catch (const std::invalid_argument& error) {
    Refuse(proposal, {api::InvalidField(AnnotationField(api::kOverrides), error.what())});
  }

  if (proposal.key.resource == kJobs) CheckJobDivision(proposal, directives);
  if (proposal.key.resource == kStatefulSets) CheckStatefulSetDivision(proposal, directives);

  if (!directives.source.empty()) AdmitSource(proposal, directives.source);

  const EntryPtr stored = proposal.before ? catalog.Find(proposal.key) : nullptr;
  if (directives.adopt > (stored ? stored->directives.adopt : Adopt::kNo) && !proposal.may("adopt")) {
    throw api::Forbidden(
        fmt::format("setting {} takes the verb \"adopt\" on {}, since it takes over members' objects",
                    api::kAdopt, proposal.key.resource));
  }
  if (!stored) return;
  if (proposal.key.resource == api::kClusters) {
    const api::Cluster was = api::ReadCluster(*proposal.before);
    const api::Cluster is = api::ReadCluster(proposal.after);
    // A new member's lane counts what is really there.
    if (was.labels != is.labels && was.Is(api::kJoinedCondition))
      RequireConfirmation(proposal, RemovalsByRelabel(catalog, was, is));
  } else if (proposal.key.resource == api::kNamespaces && !PlacesAlike(stored->directives, directives)) {
    RequireConfirmation(proposal, RemovalsByNamespaceEdit(catalog, stored, directives, clusters()));
  }
}

}  // namespace kubefed::sync
