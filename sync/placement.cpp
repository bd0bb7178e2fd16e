#include "sync/placement.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/names.h"

namespace kubefed::sync {
namespace {

bool IsUnreadable(const Directives* directives) { return directives && !directives->faults.empty(); }

}  // namespace

Verdict Place(const Bounds& bounds, const api::Cluster& cluster, std::string* why) {
  const auto verdict = [&](Verdict result, std::string_view reason) {
    if (why) *why = reason;
    return result;
  };
  if (bounds.own.local) return verdict(Verdict::kUnselected, "objects like it stay in the hub");
  if (IsUnreadable(&bounds.own) || IsUnreadable(bounds.ns) || IsUnreadable(bounds.release)) {
    return verdict(Verdict::kUndecided, "its federation annotations, or its Namespace's, cannot be read");
  }
  if (!bounds.own.source.empty() && bounds.own.source == cluster.name)
    return verdict(Verdict::kUndecided, "the cluster is its source");
  if (IsHubOnly(bounds)) return verdict(Verdict::kUnselected, "it stays in the hub");
  if (!HasRights(cluster, bounds.key))
    return verdict(Verdict::kUnselected, "it is outside the namespaces in which the hub has rights");
  if (IsLeaving(cluster)) return verdict(Verdict::kUnselected, "the cluster is leaving");
  const std::pair<const Directives*, std::string_view> levels[] = {
      {&bounds.own, "its"}, {bounds.ns, "its Namespace's"}, {bounds.release, "its release's Namespace's"}};
  for (const auto& [directives, whose] : levels) {
    const selectors::Requirement* unmet =
        directives ? directives->selector.FirstUnmet(cluster.labels) : nullptr;
    if (unmet)
      return verdict(Verdict::kUnselected,
                     why ? fmt::format("{} selector needs {}", whose, unmet->ToString()) : "");
  }
  // When a release's Namespace is deleted, its ClusterRoles and webhooks must not spread to every cluster.
  if (!bounds.own.release_namespace.empty() && !bounds.release) {
    return verdict(Verdict::kUndecided, "the Namespace of its Helm release is not in the hub");
  }
  if (!bounds.key.ns.empty() && !bounds.ns)
    return verdict(Verdict::kUndecided, "its Namespace is not in the hub");
  if (bounds.own.awaits_source)
    return verdict(Verdict::kUndecided, "nothing has been read from its source yet");
  return Verdict::kSelected;
}

bool IsHubOnly(const Bounds& bounds) {
  return bounds.own.local || bounds.own.hub_only || (bounds.ns && bounds.ns->hub_only) ||
         (bounds.release && bounds.release->hub_only);
}

bool Selects(const Bounds& bounds, const api::Cluster& cluster) {
  const auto allows = [&](const Directives* level) {
    return !level || (!level->hub_only && level->selector.Matches(cluster.labels));
  };
  const bool bounds_others = bounds.key.resource == api::kNamespaces;
  return allows(&bounds.own) && allows(bounds.ns) && allows(bounds.release) &&
         HasRights(cluster, bounds_others ? api::Key{.ns = bounds.key.name} : bounds.key);
}

api::Key CollectionIn(const api::Cluster& cluster, const api::Key& key) {
  return {.resource = key.resource, .ns = cluster.namespaces.empty() ? "" : key.ns};
}

bool HasRights(const api::Cluster& cluster, const api::Key& key) {
  return cluster.namespaces.empty() ||
         std::ranges::find(cluster.namespaces, key.ns) != cluster.namespaces.end();
}

}  // namespace kubefed::sync
