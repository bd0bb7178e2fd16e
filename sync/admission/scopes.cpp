#include "sync/admission/scopes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/names.h"
#include "federation/registry/rules/resources.h"
#include "sync/desired/helm_records.h"

namespace kubefed::sync {
namespace {

using selectors::Selector;

std::string_view AnnotationOf(const api::Json& object, std::string_view key) {
  return api::StringAt(object, {"metadata", "annotations", key});
}

// Whether every cluster that could ever match the bounds is in the scope, by the form of the selectors.
bool Implies(const Policies& policies, const Selector& scope) {
  return std::ranges::all_of(scope.requirements, [&](const selectors::Requirement& requirement) {
    return std::ranges::any_of(
        std::array{&policies.own, policies.ns, policies.release}, [&](const Policy* level) {
          return level && std::ranges::contains(level->selector.requirements, requirement);
        });
  });
}

// Finds where a write would be felt outside a scope. Its results are words for a message, or empty.
class Scope {
 public:
  Scope(std::string_view text, const DesiredState& desired_state)
      : selector_(api::ParseSelector(text)), desired_state_(desired_state) {}

  // A joined cluster outside the scope that the object goes to.
  [[nodiscard]] std::string JoinedOutside(const Policies& policies) const {
    if (!Matters(policies)) return "";
    for (const auto& [name, cluster] : desired_state_.Clusters()) {
      if (!selector_.Matches(cluster.labels) && Selects(policies, cluster)) return "cluster " + name;
    }
    return "";
  }

  // The same for a stored object. One that has no cluster yet is still for those that will join.
  [[nodiscard]] std::string Outside(const DesiredObject& desired) const {
    if (!desired.object) return "";
    if (desired.key.resource == api::kClusters)
      return OutsideCluster(desired_state_.Clusters().at(desired.key.name));
    if (registry::IsHelmRecord(desired.key)) return OutsideRelease(desired.key);
    return OutsideCopies(desired.GetPolicies());
  }

  [[nodiscard]] std::string OutsideCluster(const api::Cluster& cluster) const {
    return selector_.Matches(cluster.labels) ? "" : "cluster " + cluster.name;
  }

  // Helm's records are never sent, but each write of one is the start of a change to the whole release.
  [[nodiscard]] std::string OutsideRelease(const api::Key& record) const {
    const std::string release = ReleaseOfRecord(record);
    const DesiredObjectPtr latest = LatestRecord(desired_state_, record.ns, release);
    if (!latest) return "";
    std::string outside =
        latest->policy.selector.requirements.empty() ? "" : OutsideCopies(latest->GetPolicies());
    for (const DesiredObjectPtr& desired : desired_state_.BoundBy(latest->ns)) {
      if (!outside.empty()) break;
      if (desired->object && desired->policy.release == release &&
          desired->policy.release_namespace == record.ns && !registry::IsHelmRecord(desired->key))
        outside = OutsideCopies(desired->GetPolicies());
    }
    return outside;
  }

  // `helm uninstall` only logs that its record was refused, and goes on to the hooks and the objects.
  void CheckUninstall(const DesiredObject& record) const {
    // A release that was installed through a scope has no object outside that one.
    const std::string outside = record.policy.selector.requirements.empty()
                                    ? OutsideRelease(record.key)
                                    : OutsideCopies(record.GetPolicies());
    if (!outside.empty()) Refuse(record.key, outside);
  }

  // A cluster in the scope that the object does not go to.
  [[nodiscard]] std::string Missed(const Policies& policies) const {
    for (const auto& [name, cluster] : desired_state_.Clusters()) {
      if (selector_.Matches(cluster.labels) && cluster.namespaces.empty() && !Selects(policies, cluster))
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
  static bool Matters(const Policies& policies) {
    if (policies.key.resource == api::kNamespaces || registry::IsHelmRecord(policies.key))
      return !policies.own.hub_only;
    return !IsHubOnly(policies);
  }

  [[nodiscard]] std::string OutsideCopies(const Policies& policies) const {
    if (!Matters(policies) || Implies(policies, selector_)) return "";
    const bool has_cluster = std::ranges::any_of(desired_state_.Clusters() | std::views::values,
                                                 std::bind_front(Selects, policies));
    return has_cluster ? JoinedOutside(policies) : "a cluster that may join later";
  }

  Selector selector_;
  const DesiredState& desired_state_;
};

bool IsApply(const registry::Proposal& proposal) {
  return proposal.server_side_apply ||
         AnnotationOf(*proposal.before, api::kLastApplied) != AnnotationOf(proposal.after, api::kLastApplied);
}

bool Restricts(const DesiredObjectPtr& ns) {
  return ns && (ns->policy.hub_only || !ns->policy.selector.requirements.empty());
}

void KeepReleaseNamespace(const registry::Proposal& proposal, const DesiredState& desired_state) {
  const api::JsonPath path = {"metadata", "annotations", kReleaseNamespaceAnnotation};
  const std::string ns(api::StringAt(*proposal.before, path));
  if (ns.empty() || ns == proposal.key.ns || api::Find(proposal.after, path)) return;
  if (proposal.key == NamespaceKey(ns) || !Restricts(desired_state.Find(NamespaceKey(ns)))) return;
  api::Ensure(proposal.after, path) = ns;
  proposal.warnings.push_back(fmt::format(
      R"({} keeps {}: "{}", since that Namespace limits its clusters; to lift that, set it to "")",
      proposal.key.name, kReleaseNamespaceAnnotation, ns));
}

// Null unless the new object belongs to a release.
DesiredObjectPtr RecordFor(const registry::Proposal& proposal, const DesiredState& desired_state) {
  if (registry::IsHelmRecord(proposal.key))
    return LatestRecord(desired_state, proposal.key.ns, ReleaseOfRecord(proposal.key));
  if (const std::string_view release = AnnotationOf(proposal.after, kReleaseAnnotation); !release.empty())
    return LatestRecord(desired_state, std::string(AnnotationOf(proposal.after, kReleaseNamespaceAnnotation)),
                        release);
  return AnnotationOf(proposal.after, kHookAnnotation).empty() ? nullptr
                                                               : RecordOfHook(desired_state, proposal.after);
}

}  // namespace

bool CheckScopedWrite(const registry::Proposal& proposal, const DesiredState& desired_state) {
  if (proposal.scope.empty()) return true;
  const Scope scope(proposal.scope, desired_state);
  const api::Key& key = proposal.key;
  const DesiredObjectPtr stored = proposal.before ? desired_state.Find(key) : nullptr;
  std::string outside;
  if (stored) {
    outside = scope.Outside(*stored);
  } else if (registry::IsHelmRecord(key)) {
    outside = scope.OutsideRelease(key);
  } else if (key.resource == api::kClusters) {
    outside = scope.OutsideCluster(api::ReadCluster(proposal.after));
  } else if (const DesiredObjectPtr record = RecordOfEarlyDeleteHook(desired_state, proposal.after)) {
    scope.CheckUninstall(*record);
  }
  if (outside.empty()) {
    const Policy policy = ReadPolicy(key, proposal.after);
    outside = scope.JoinedOutside(desired_state.PoliciesOf(key, policy));
    if (!outside.empty()) scope.Refuse(key, outside);
    return true;
  }
  if (!stored) scope.Refuse(key, outside);

  // The scope's selector would take it out of the other clusters.
  if (proposal.selector_from_scope) {
    api::Erase(proposal.after, {"metadata", "annotations", api::kClusterSelector});
    if (api::ObjectAt(proposal.after, {"metadata", "annotations"}).empty())
      api::Erase(proposal.after, {"metadata", "annotations"});
  }
  // Helm applies a chart's crds/, and the Namespace of --create-namespace, at every install.
  if (registry::IsContainer(key) && IsApply(proposal)) {
    std::string warning = fmt::format(
        "{} is left as it is, since it is also for {}, outside this context's scope", key.name, outside);
    if (const std::string missed = scope.Missed(stored->GetPolicies()); !missed.empty())
      warning += fmt::format("; it does not go to {} until you widen its {}", missed, api::kClusterSelector);
    proposal.warnings = {std::move(warning)};
    proposal.after = *proposal.before;
    return false;
  }
  if (!api::Equal(DeclaredPart(*proposal.before), DeclaredPart(proposal.after))) scope.Refuse(key, outside);
  return true;
}

void CheckScopedDelete(const api::Object& object, std::string_view scope_text,
                       const DesiredState& desired_state) {
  if (scope_text.empty()) return;
  const Scope scope(scope_text, desired_state);
  // A definition takes its objects along, and its selector does not bound theirs.
  std::vector<DesiredObjectPtr> deleted;
  if (object.key.resource == api::kDefinitions) deleted = desired_state.OfResource(object.key.name);
  deleted.push_back(desired_state.Find(object.key));
  if (const Policy& policy = deleted.back()->policy; !policy.release.empty()) {
    if (const DesiredObjectPtr record = LatestRecord(desired_state, policy.release_namespace, policy.release))
      scope.CheckUninstall(*record);
  }
  for (const DesiredObjectPtr& desired : deleted) {
    if (const std::string outside = scope.Outside(*desired); !outside.empty())
      scope.Refuse(object.key, outside);
  }
}

void KeepWithinRelease(const registry::Proposal& proposal, const DesiredState& desired_state) {
  if (proposal.before) return KeepReleaseNamespace(proposal, desired_state);
  const DesiredObjectPtr record = RecordFor(proposal, desired_state);
  if (!record) return;
  const auto annotation = [&](std::string_view key) {
    return api::Find(proposal.after, {"metadata", "annotations", key});
  };
  if (record->key.ns != proposal.key.ns && !annotation(kReleaseNamespaceAnnotation) && Restricts(record->ns))
    api::Ensure(proposal.after, {"metadata", "annotations", kReleaseNamespaceAnnotation}) = record->key.ns;
  const Selector& selector = record->policy.selector;
  // A wider scope must not widen the release either.
  const bool has_own = annotation(api::kClusterSelector) && !proposal.selector_from_scope;
  if (selector.requirements.empty() || has_own || !registry::MayHaveCopies(proposal.key)) return;
  const std::string inherited(AnnotationOf(record->object->Parse(), api::kClusterSelector));
  if (inherited == proposal.scope) return;
  api::Ensure(proposal.after, {"metadata", "annotations", api::kClusterSelector}) = inherited;
  proposal.warnings.push_back(fmt::format(
      R"(release "{}" was installed through a context for "{}", so its new objects get that selector too)",
      ReleaseOfRecord(record->key), selector.ToString()));
}

}  // namespace kubefed::sync
