#include "sync/scopes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/json_equal.h"
#include "federation/api/names.h"
#include "federation/registry/resources.h"
#include "sync/helm_records.h"

namespace kubefed::sync {
namespace {

using selectors::Selector;

std::string_view AnnotationOf(const api::Json& object, std::string_view key) {
  return api::StringAt(object, {"metadata", "annotations", key});
}

// Whether every cluster that could ever match the bounds is in the scope, by the form of the selectors.
bool Implies(const Bounds& bounds, const Selector& scope) {
  return std::ranges::all_of(scope.requirements, [&](const selectors::Requirement& requirement) {
    return std::ranges::any_of(
        std::array{&bounds.own, bounds.ns, bounds.release}, [&](const Directives* level) {
          return level && std::ranges::contains(level->selector.requirements, requirement);
        });
  });
}

// Finds where a write would be felt outside a scope. Its results are words for a message, or empty.
class Scope {
 public:
  Scope(std::string_view text, const Catalog& catalog) : selector_(ParseSelector(text)), catalog_(catalog) {}

  // A joined cluster outside the scope that the object goes to.
  [[nodiscard]] std::string JoinedOutside(const Bounds& bounds) const {
    if (!Matters(bounds)) return "";
    for (const auto& [name, cluster] : catalog_.Clusters()) {
      if (!selector_.Matches(cluster.labels) && Selects(bounds, cluster)) return "cluster " + name;
    }
    return "";
  }

  // The same for a stored object. One that has no cluster yet is still for those that will join.
  [[nodiscard]] std::string Outside(const Entry& entry) const {
    if (!entry.object) return "";
    if (entry.key.resource == api::kClusters) return OutsideCluster(catalog_.Clusters().at(entry.key.name));
    if (registry::IsHelmRecord(entry.key)) return OutsideRelease(entry.key);
    return OutsideCopies(entry.GetBounds());
  }

  [[nodiscard]] std::string OutsideCluster(const api::Cluster& cluster) const {
    return selector_.Matches(cluster.labels) ? "" : "cluster " + cluster.name;
  }

  // Helm's records are never sent, but each write of one is the start of a change to the whole release.
  [[nodiscard]] std::string OutsideRelease(const api::Key& record) const {
    const std::string release = ReleaseOfRecord(record);
    const EntryPtr latest = LatestRecord(catalog_, record.ns, release);
    if (!latest) return "";
    std::string outside =
        latest->directives.selector.requirements.empty() ? "" : OutsideCopies(latest->GetBounds());
    for (const EntryPtr& entry : catalog_.BoundBy(latest->ns)) {
      if (!outside.empty()) break;
      if (entry->object && entry->directives.release == release &&
          entry->directives.release_namespace == record.ns && !registry::IsHelmRecord(entry->key))
        outside = OutsideCopies(entry->GetBounds());
    }
    return outside;
  }

  // A cluster in the scope that the object does not go to.
  [[nodiscard]] std::string Missed(const Bounds& bounds) const {
    for (const auto& [name, cluster] : catalog_.Clusters()) {
      if (selector_.Matches(cluster.labels) && cluster.namespaces.empty() && !Selects(bounds, cluster))
        return name;
    }
    return "";
  }

  [[noreturn]] void Refuse(const api::Key& key, std::string_view outside) const {
    const std::string scope =
        fmt::format(R"({}, which is outside this context's scope "{}")", outside, selector_.ToString());
    if (registry::IsHelmRecord(key)) {
      throw api::Forbidden(fmt::format(
          R"(release "{}" is also for {}; use another release name for these clusters, or one release with the )"
          "annotation {} for what differs",
          ReleaseOfRecord(key), scope, api::kOverrides));
    }
    throw registry::Forbidden(key, fmt::format("this would change {}; use a context that covers it", scope));
  }

 private:
  // The selectors of a system Namespace and of Helm's records bound other objects.
  static bool Matters(const Bounds& bounds) {
    if (bounds.key.resource == api::kNamespaces || registry::IsHelmRecord(bounds.key))
      return !bounds.own.hub_only;
    return !IsHubOnly(bounds);
  }

  [[nodiscard]] std::string OutsideCopies(const Bounds& bounds) const {
    if (!Matters(bounds) || Implies(bounds, selector_)) return "";
    const bool has_cluster =
        std::ranges::any_of(catalog_.Clusters() | std::views::values, std::bind_front(Selects, bounds));
    return has_cluster ? JoinedOutside(bounds) : "a cluster that may join later";
  }

  Selector selector_;
  const Catalog& catalog_;
};

bool IsApply(const registry::Proposal& proposal) {
  return proposal.server_side_apply ||
         AnnotationOf(*proposal.before, api::kLastApplied) != AnnotationOf(proposal.after, api::kLastApplied);
}

bool Restricts(const EntryPtr& ns) {
  return ns && (ns->directives.hub_only || !ns->directives.selector.requirements.empty());
}

void KeepReleaseNamespace(const registry::Proposal& proposal, const Catalog& catalog) {
  const api::JsonPath path = {"metadata", "annotations", kReleaseNamespaceAnnotation};
  const std::string ns(api::StringAt(*proposal.before, path));
  if (ns.empty() || ns == proposal.key.ns || api::Find(proposal.after, path)) return;
  if (proposal.key == NamespaceKey(ns) || !Restricts(catalog.Find(NamespaceKey(ns)))) return;
  api::Ensure(proposal.after, path) = ns;
  proposal.warnings.push_back(fmt::format(
      R"({} keeps {}: "{}", since that Namespace limits its clusters; to lift that, set it to "")",
      proposal.key.name, kReleaseNamespaceAnnotation, ns));
}

// Null unless the new object belongs to a release.
EntryPtr RecordFor(const registry::Proposal& proposal, const Catalog& catalog) {
  if (registry::IsHelmRecord(proposal.key))
    return LatestRecord(catalog, proposal.key.ns, ReleaseOfRecord(proposal.key));
  if (const std::string_view release = AnnotationOf(proposal.after, kReleaseAnnotation); !release.empty())
    return LatestRecord(catalog, std::string(AnnotationOf(proposal.after, kReleaseNamespaceAnnotation)),
                        release);
  return AnnotationOf(proposal.after, kHookAnnotation).empty() ? nullptr
                                                               : RecordOfHook(catalog, proposal.after);
}

}  // namespace

bool CheckScopedWrite(const registry::Proposal& proposal, const Catalog& catalog) {
  if (proposal.scope.empty()) return true;
  const Scope scope(proposal.scope, catalog);
  const api::Key& key = proposal.key;
  const EntryPtr stored = proposal.before ? catalog.Find(key) : nullptr;
  std::string outside;
  if (stored) {
    outside = scope.Outside(*stored);
  } else if (registry::IsHelmRecord(key)) {
    outside = scope.OutsideRelease(key);
  } else if (key.resource == api::kClusters) {
    outside = scope.OutsideCluster(api::ReadCluster(proposal.after));
  }
  if (outside.empty()) {
    const Directives directives = ReadDirectives(key, proposal.after);
    outside = scope.JoinedOutside(catalog.BoundsOf(key, directives));
    if (!outside.empty()) scope.Refuse(key, outside);
    return true;
  }
  if (!stored) scope.Refuse(key, outside);

  // The scope's selector would take it out of the other clusters.
  if (AnnotationOf(*proposal.before, api::kClusterSelector).empty() &&
      AnnotationOf(proposal.after, api::kClusterSelector) == proposal.scope) {
    api::Erase(proposal.after, {"metadata", "annotations", api::kClusterSelector});
    if (api::ObjectAt(proposal.after, {"metadata", "annotations"}).empty())
      api::Erase(proposal.after, {"metadata", "annotations"});
  }
  // Helm applies a chart's crds/, and the Namespace of --create-namespace, at every install.
  if (registry::IsContainer(key) && IsApply(proposal)) {
    std::string warning = fmt::format(
        "{} is left as it is, since it is also for {}, outside this context's scope", key.name, outside);
    if (const std::string missed = scope.Missed(stored->GetBounds()); !missed.empty())
      warning += fmt::format("; it does not go to {} until you widen its {}", missed, api::kClusterSelector);
    proposal.warnings = {std::move(warning)};
    proposal.after = *proposal.before;
    return false;
  }
  if (!api::Equal(DeclaredPart(*proposal.before), DeclaredPart(proposal.after))) scope.Refuse(key, outside);
  return true;
}

void CheckScopedDelete(const api::Object& object, std::string_view scope_text, const Catalog& catalog) {
  if (scope_text.empty()) return;
  const Scope scope(scope_text, catalog);
  // A definition takes its objects along, and its selector does not bound theirs.
  std::vector<EntryPtr> deleted;
  if (object.key.resource == api::kDefinitions) deleted = catalog.OfResource(object.key.name);
  deleted.push_back(catalog.Find(object.key));
  for (const EntryPtr& entry : deleted) {
    if (const std::string outside = scope.Outside(*entry); !outside.empty())
      scope.Refuse(object.key, outside);
  }
}

void KeepWithinRelease(const registry::Proposal& proposal, const Catalog& catalog) {
  if (proposal.before) return KeepReleaseNamespace(proposal, catalog);
  const EntryPtr record = RecordFor(proposal, catalog);
  if (!record) return;
  const auto annotation = [&](std::string_view key) {
    return api::Find(proposal.after, {"metadata", "annotations", key});
  };
  if (record->key.ns != proposal.key.ns && !annotation(kReleaseNamespaceAnnotation) && Restricts(record->ns))
    api::Ensure(proposal.after, {"metadata", "annotations", kReleaseNamespaceAnnotation}) = record->key.ns;
  const Selector& selector = record->directives.selector;
  if (selector.requirements.empty() || annotation(api::kClusterSelector) ||
      !registry::MayHaveCopies(proposal.key))
    return;
  api::Ensure(proposal.after, {"metadata", "annotations", api::kClusterSelector}) =
      AnnotationOf(record->object->Parse(), api::kClusterSelector);
  proposal.warnings.push_back(fmt::format(
      R"(release "{}" was installed through a context for "{}", so its new objects get that selector too)",
      ReleaseOfRecord(record->key), selector.ToString()));
}

}  // namespace kubefed::sync
