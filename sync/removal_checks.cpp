#include "sync/removal_checks.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/names.h"
#include "sync/kind_rules.h"
#include "sync/selector_hints.h"

namespace kubefed::sync {
namespace {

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

size_t RemovalsByNamespaceEdit(const Catalog& catalog, const EntryPtr& ns, const Directives& edited) {
  size_t removals = 0;
  for (const EntryPtr& entry : catalog.BoundBy(ns)) {
    if (!entry->object) continue;
    const Bounds before = entry->GetBounds();
    const Bounds after{.key = entry->key,
                       .own = entry == ns ? edited : before.own,
                       .ns = entry->ns == ns ? &edited : before.ns,
                       .release = entry->release == ns ? &edited : before.release};
    for (const auto& [name, cluster] : catalog.Clusters())
      removals += Loses(before, cluster, after, cluster) ? 1 : 0;
  }
  return removals;
}

size_t ConfirmationIn(const api::Json& object) {
  return ConfirmedRemovals(api::StringMapAt(object, {"metadata", "annotations"}));
}

// The annotation stays stored, so a value that the write has not changed confirms nothing.
size_t ConfirmedBy(const registry::Proposal& proposal) {
  const size_t confirmed = ConfirmationIn(proposal.after);
  return confirmed == ConfirmationIn(*proposal.before) ? 0 : confirmed;
}

[[noreturn]] void AskForConfirmation(const registry::Proposal& proposal, std::string_view problem,
                                     size_t removals) {
  const size_t value = removals == ConfirmationIn(*proposal.before) ? removals + 1 : removals;
  std::string how = fmt::format("set {}={} in the same write", api::kConfirmRemovals, value);
  if (proposal.key.resource == api::kClusters) {
    // `kubectl label` cannot set an annotation too.
    api::Json patch;
    const api::StringMap before = api::StringMapAt(*proposal.before, {"metadata", "labels"});
    api::Json& labels = api::Ensure(patch, {"metadata", "labels"}) =
        api::ObjectAt(proposal.after, {"metadata", "labels"});
    for (const auto& [key, old] : before) {
      if (api::Ensure(labels, {key}) == api::Json(old)) api::Erase(labels, {key});
    }
    api::Ensure(patch, {"metadata", "annotations", api::kConfirmRemovals}) = std::to_string(value);
    how += fmt::format(": kubectl patch cluster {} --type=merge -p '{}'", proposal.key.name,
                       api::Serialize(patch));
  }
  throw api::Invalid(proposal.kind.group, proposal.kind.name, proposal.key.name,
                     {{.reason = "FieldValueForbidden",
                       .message = fmt::format("Forbidden: {}; to confirm, {}", problem, how),
                       .field = AnnotationField(api::kConfirmRemovals)}});
}

void CheckMassRemoval(const registry::Proposal& proposal, size_t removals) {
  if (removals > std::max(kMostUnconfirmedRemovals, ConfirmedBy(proposal)))
    AskForConfirmation(proposal, fmt::format("this would remove {} copies from the members", removals),
                       removals);
}

// Preferences with a misspelt cluster's name empty the clusters as surely as a selector does.
bool RunsIn(const Bounds& bounds, const api::Cluster& cluster) {
  if (!Selects(bounds, cluster)) return false;
  if (!bounds.own.preferences) return true;
  const selectors::Preference preference = bounds.own.preferences->For(cluster.name);
  return preference.max > 0 && (preference.weight > 0 || preference.min > 0);
}

std::string WhyNoCluster(const registry::Proposal& proposal, const Bounds& bounds, const Catalog& catalog) {
  // Where its Namespace lets it go.
  std::vector<const api::Cluster*> allowed;
  const Directives unrestricted;
  for (const auto& [name, cluster] : catalog.Clusters()) {
    if (Selects(bounds, cluster))
      return "its preferences give a share to none of the clusters that it selects";
    const Directives* release = bounds.release == &bounds.own ? nullptr : bounds.release;
    if (Selects({bounds.key, unrestricted, bounds.ns, release}, cluster)) allowed.push_back(&cluster);
  }
  if (allowed.empty() && !catalog.Clusters().empty()) return "its Namespace is for none of the clusters";
  std::string why =
      fmt::format(R"(its selector "{}" matches no cluster{})", bounds.own.selector.ToString(),
                  allowed.size() < catalog.Clusters().size() ? " that its Namespace is for" : "");
  // A hint would show the clusters' labels.
  if (!proposal.may("get", {.resource = std::string(api::kClusters)})) return why;
  if (const auto nearest = NearestMatch(bounds.own.selector, allowed))
    why += fmt::format(R"( (did you mean "{}"?))", nearest->ToString());
  return why;
}

void CheckSomeClusterIsLeft(const registry::Proposal& proposal, const Directives& directives,
                            const EntryPtr& stored, const Catalog& catalog) {
  if (directives.local && proposal.key.resource != api::kNamespaces) return;
  const Bounds bounds = catalog.BoundsOf(proposal.key, directives);
  const auto narrows = [](const Directives* level) { return level && !level->selector.requirements.empty(); };
  if (!narrows(&directives) && !narrows(bounds.ns) && !narrows(bounds.release) &&
      (!directives.preferences || catalog.Clusters().empty()))
    return;
  const auto clusters = catalog.Clusters() | std::views::values;
  if (IsHubOnly(bounds) && (directives.hub_only || !directives.local)) return;
  if (std::ranges::any_of(clusters, std::bind_front(RunsIn, bounds))) return;
  const size_t copies =
      stored ? std::ranges::count_if(clusters, std::bind_front(RunsIn, stored->GetBounds())) : 0;
  if (copies > 0 && ConfirmedBy(proposal) == 0) {
    const size_t contents =
        proposal.key.resource == api::kNamespaces ? RemovalsByNamespaceEdit(catalog, stored, directives) : 0;
    AskForConfirmation(proposal,
                       fmt::format("this would {}take it out of every cluster, since {}",
                                   contents > copies ? fmt::format("remove {} copies and ", contents) : "",
                                   WhyNoCluster(proposal, bounds, catalog)),
                       std::max(copies, contents));
  }
  if (!stored || !PlacesAlike(stored->directives, directives)) {
    proposal.warnings.push_back(fmt::format("{} is stored, but goes nowhere for now: {}", proposal.key.name,
                                            WhyNoCluster(proposal, bounds, catalog)));
  }
}

}  // namespace

void CheckRemovals(const registry::Proposal& proposal, const Directives& directives, const Catalog& catalog) {
  const EntryPtr stored = proposal.before ? catalog.Find(proposal.key) : nullptr;
  CheckSomeClusterIsLeft(proposal, directives, stored, catalog);
  if (!stored) return;
  if (proposal.key.resource == api::kClusters) {
    const api::Cluster was = api::ReadCluster(*proposal.before);
    const api::Cluster is = api::ReadCluster(proposal.after);
    // While a member joins, what it really holds is counted instead.
    if (was.labels != is.labels && was.Is(api::kJoinedCondition))
      CheckMassRemoval(proposal, RemovalsByRelabel(catalog, was, is));
  } else if (proposal.key.resource == api::kNamespaces && !PlacesAlike(stored->directives, directives)) {
    CheckMassRemoval(proposal, RemovalsByNamespaceEdit(catalog, stored, directives));
  }
}

bool AsksForConfirmation(const api::Status& failure) {
  return std::ranges::any_of(failure.causes, [](const api::Cause& cause) {
    return cause.reason == "FieldValueForbidden" && cause.field == AnnotationField(api::kConfirmRemovals);
  });
}

}  // namespace kubefed::sync
