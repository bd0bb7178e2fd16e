#include "sync/policy/placement.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/schema/names.h"

namespace kubefed::sync {
namespace {

bool IsUnreadable(const Policy* policy) { return policy && !policy->faults.empty(); }

}  // namespace

Selection Place(const Policies& policies, const api::Cluster& cluster, std::string* why) {
  const auto selection = [&](Selection result, std::string_view reason) {
    if (why) *why = reason;
    return result;
  };
  if (policies.own.local) return selection(Selection::kUnselected, "objects like it stay in the hub");
  if (IsUnreadable(&policies.own) || IsUnreadable(policies.ns) || IsUnreadable(policies.release)) {
    return selection(Selection::kUndecided, "its federation annotations, or its Namespace's, cannot be read");
  }
  if (!policies.own.source.empty() && policies.own.source == cluster.name)
    return selection(Selection::kUndecided, "the cluster is its source");
  if (IsHubOnly(policies)) return selection(Selection::kUnselected, "it stays in the hub");
  if (!HasRights(cluster, policies.key))
    return selection(Selection::kUnselected, "it is outside the namespaces in which the hub has rights");
  if (IsLeaving(cluster)) return selection(Selection::kUnselected, "the cluster is leaving");
  const std::pair<const Policy*, std::string_view> levels[] = {
      {&policies.own, "its"},
      {policies.ns, "its Namespace's"},
      {policies.release, "its release's Namespace's"}};
  for (const auto& [policy, whose] : levels) {
    const selectors::Requirement* unmet = policy ? policy->selector.FirstUnmet(cluster.labels) : nullptr;
    if (unmet)
      return selection(Selection::kUnselected,
                       why ? fmt::format("{} selector needs {}", whose, unmet->ToString()) : "");
  }
  // When a release's Namespace is deleted, its ClusterRoles and webhooks must not spread to every cluster.
  if (!policies.own.release_namespace.empty() && !policies.release) {
    return selection(Selection::kUndecided, "the Namespace of its Helm release is not in the hub");
  }
  if (!policies.key.ns.empty() && !policies.ns)
    return selection(Selection::kUndecided, "its Namespace is not in the hub");
  if (policies.own.awaits_source)
    return selection(Selection::kUndecided, "nothing has been read from its source yet");
  return Selection::kSelected;
}

bool IsHubOnly(const Policies& policies) {
  return policies.own.local || policies.own.hub_only || (policies.ns && policies.ns->hub_only) ||
         (policies.release && policies.release->hub_only);
}

bool Selects(const Policies& policies, const api::Cluster& cluster) {
  const auto allows = [&](const Policy* level) {
    return !level || (!level->hub_only && level->selector.Matches(cluster.labels));
  };
  const bool bounds_others = policies.key.resource == api::kNamespaces;
  return allows(&policies.own) && allows(policies.ns) && allows(policies.release) &&
         HasRights(cluster, bounds_others ? api::Key{.ns = policies.key.name} : policies.key);
}

api::Key CollectionIn(const api::Cluster& cluster, const api::Key& key) {
  return {.resource = key.resource, .ns = cluster.namespaces.empty() ? "" : key.ns};
}

bool HasRights(const api::Cluster& cluster, const api::Key& key) {
  return cluster.namespaces.empty() ||
         std::ranges::find(cluster.namespaces, key.ns) != cluster.namespaces.end();
}

}  // namespace kubefed::sync
