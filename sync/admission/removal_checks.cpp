#include "sync/admission/removal_checks.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "sync/admission/selector_hints.h"
#include "sync/desired/impact.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

bool Loses(const Policies& before, const api::Cluster& was, const Policies& after, const api::Cluster& is) {
  return !RulesFor(before.key.resource).holds_data && ImpactOf(before, was, after, is) == Impact::kRemoved;
}

size_t RemovalsByRelabel(const DesiredState& desired_state, const api::Cluster& was, api::Cluster is) {
  // Leaving is a deliberate request, and needs no confirmation.
  is.annotations = was.annotations;
  size_t removals = 0;
  for (const DesiredObjectPtr& desired : desired_state.All()) {
    if (desired->object && Loses(desired->GetPolicies(), was, desired->GetPolicies(), is)) ++removals;
  }
  return removals;
}

size_t RemovalsByNamespaceEdit(const DesiredState& desired_state, const DesiredObjectPtr& ns,
                               const Policy& edited) {
  size_t removals = 0;
  for (const DesiredObjectPtr& desired : AffectedByEdit(desired_state, ns, &ns->policy, &edited)) {
    if (!desired->object) continue;
    const Policies before = desired->GetPolicies();
    const Policies after{.key = desired->key,
                         .own = desired == ns ? edited : before.own,
                         .ns = desired->ns == ns ? &edited : before.ns,
                         .release = desired->release == ns ? &edited : before.release};
    for (const auto& [name, cluster] : desired_state.Clusters())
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
bool RunsIn(const Policies& policies, const api::Cluster& cluster) {
  if (!Selects(policies, cluster)) return false;
  if (!policies.own.preferences) return true;
  const selectors::Preference preference = policies.own.preferences->For(cluster.name);
  return preference.max > 0 && (preference.weight > 0 || preference.min > 0);
}

std::string WhyNoCluster(const registry::Proposal& proposal, const Policies& policies,
                         const DesiredState& desired_state) {
  // Where its Namespace lets it go.
  std::vector<const api::Cluster*> allowed;
  const Policy unrestricted;
  for (const auto& [name, cluster] : desired_state.Clusters()) {
    if (Selects(policies, cluster))
      return "its preferences give a share to none of the clusters that it selects";
    const Policy* release = policies.release == &policies.own ? nullptr : policies.release;
    if (Selects({policies.key, unrestricted, policies.ns, release}, cluster)) allowed.push_back(&cluster);
  }
  if (allowed.empty() && !desired_state.Clusters().empty())
    return "its Namespace is for none of the clusters";
  // The selector has no slip in it, so a hint would only lead to another region.
  const auto matches = [&](const auto& cluster) {
    return policies.own.selector.Matches(cluster.second.labels);
  };
  if (std::ranges::any_of(desired_state.Clusters(), matches)) {
    return fmt::format(
        R"(its selector "{}" matches no cluster that its Namespace is for; widen the Namespace's {})",
        policies.own.selector.ToString(), api::kClusterSelector);
  }
  std::string why =
      fmt::format(R"(its selector "{}" matches no cluster{})", policies.own.selector.ToString(),
                  allowed.size() < desired_state.Clusters().size() ? " that its Namespace is for" : "");
  // A hint would show the clusters' labels.
  if (!proposal.may("get", {.resource = std::string(api::kClusters)})) return why;
  if (const auto nearest = NearestMatch(policies.own.selector, allowed))
    why += fmt::format(R"( (did you mean "{}"?))", nearest->ToString());
  return why;
}

void CheckSomeClusterIsLeft(const registry::Proposal& proposal, const Policy& policy,
                            const DesiredObjectPtr& stored, const DesiredState& desired_state) {
  if (policy.local && proposal.key.resource != api::kNamespaces) return;
  const Policies policies = desired_state.PoliciesOf(proposal.key, policy);
  const auto narrows = [](const Policy* level) { return level && !level->selector.requirements.empty(); };
  if (!narrows(&policy) && !narrows(policies.ns) && !narrows(policies.release) &&
      (!policy.preferences || desired_state.Clusters().empty()))
    return;
  const auto clusters = desired_state.Clusters() | std::views::values;
  if (IsHubOnly(policies) && (policy.hub_only || !policy.local)) return;
  if (std::ranges::any_of(clusters, std::bind_front(RunsIn, policies))) return;
  const size_t copies =
      stored ? std::ranges::count_if(clusters, std::bind_front(RunsIn, stored->GetPolicies())) : 0;
  if (copies > 0 && ConfirmedBy(proposal) == 0) {
    const size_t contents = proposal.key.resource == api::kNamespaces
                                ? RemovalsByNamespaceEdit(desired_state, stored, policy)
                                : 0;
    AskForConfirmation(proposal,
                       fmt::format("this would {}take it out of every cluster, since {}",
                                   contents > copies ? fmt::format("remove {} copies and ", contents) : "",
                                   WhyNoCluster(proposal, policies, desired_state)),
                       std::max(copies, contents));
  }
  if (!stored || !PlacesAlike(stored->policy, policy)) {
    proposal.warnings.push_back(fmt::format("{} is stored, but goes nowhere for now: {}", proposal.key.name,
                                            WhyNoCluster(proposal, policies, desired_state)));
  }
}

}  // namespace

void CheckRemovals(const registry::Proposal& proposal, const Policy& policy,
                   const DesiredState& desired_state) {
  const DesiredObjectPtr stored = proposal.before ? desired_state.Find(proposal.key) : nullptr;
  CheckSomeClusterIsLeft(proposal, policy, stored, desired_state);
  if (!stored) return;
  if (proposal.key.resource == api::kClusters) {
    const api::Cluster was = api::ReadCluster(*proposal.before);
    const api::Cluster is = api::ReadCluster(proposal.after);
    // While a member joins, what it really holds is counted instead.
    if (was.labels != is.labels && was.Is(api::kJoinedCondition))
      CheckMassRemoval(proposal, RemovalsByRelabel(desired_state, was, is));
  } else if (proposal.key.resource == api::kNamespaces) {
    CheckMassRemoval(proposal, RemovalsByNamespaceEdit(desired_state, stored, policy));
  }
}

bool AsksForConfirmation(const api::Status& failure) {
  return std::ranges::any_of(failure.causes, [](const api::Cause& cause) {
    return cause.reason == "FieldValueForbidden" && cause.field == AnnotationField(api::kConfirmRemovals);
  });
}

}  // namespace kubefed::sync
