#include "sync/admission/admission.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/registry/rules/resources.h"
#include "sync/admission/removal_checks.h"
#include "sync/admission/scopes.h"
#include "sync/desired/epoch.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/division.h"

namespace kubefed::sync {
namespace {

[[noreturn]] void Refuse(const registry::Proposal& proposal, std::vector<api::Cause> causes) {
  throw api::Invalid(proposal.kind.group, proposal.kind.name, proposal.key.name, std::move(causes));
}

void CheckJobDivision(const registry::Proposal& proposal, const Policy& policy) {
  const auto refuse = [&](std::string_view problem) {
    Refuse(proposal, {api::InvalidField(AnnotationField(FindDivisible(kJobs)->annotation), problem)});
  };
  if (proposal.before &&
      ReadPolicy(proposal.key, *proposal.before).preferences.has_value() != policy.preferences.has_value()) {
    refuse("whether a Job is divided cannot change, since that would repeat work");
  }
  if (!policy.preferences) return;
  if (!api::IntAt(proposal.after, {"spec", "completions"})) refuse("a divided Job needs spec.completions");
  if (api::StringAt(proposal.after, {"spec", "completionMode"}) == "Indexed")
    refuse("an Indexed Job cannot be divided: each cluster would count from zero");
  if (proposal.before && api::IntAt(*proposal.before, {"spec", "completions"}) !=
                             api::IntAt(proposal.after, {"spec", "completions"})) {
    refuse("a divided Job's spec.completions cannot change");
  }
}

// A share falls when replicas move, and the member would then delete their claims.
void CheckStatefulSetDivision(const registry::Proposal& proposal, const Policy& policy) {
  const bool deletes = api::StringAt(proposal.after, {"spec", "persistentVolumeClaimRetentionPolicy",
                                                      "whenScaled"}) == "Delete";
  const bool may_be_overridden = std::ranges::any_of(
      policy.overrides, [](const Override& each) { return each.patch.contains("whenScaled"); });
  if (!policy.preferences || !(deletes || may_be_overridden)) return;
  Refuse(proposal, {api::InvalidField(
                       AnnotationField(FindDivisible(kStatefulSets)->annotation),
                       "moving replicas would delete their claims, so a divided StatefulSet needs "
                       "persistentVolumeClaimRetentionPolicy.whenScaled: Retain, with no override of it")});
}

// On a template it would do nothing, and the workload would go everywhere.
void CheckTemplates(const registry::Proposal& proposal) {
  const auto misplaced = [](const api::Json& object) {
    std::vector<std::string> fields;
    const auto check = [&](const api::Json* holder, std::string_view path) {
      if (!holder) return;
      for (const auto& annotation : api::ObjectAt(*holder, {"metadata", "annotations"})) {
        const std::string_view key = annotation.key();
        if (IsFederationKey(key)) fields.push_back(fmt::format("{}.{}", path, AnnotationField(key)));
      }
      for (const auto& label : api::ObjectAt(*holder, {"metadata", "labels"})) {
        const std::string_view key = label.key();
        if (IsPlacementKey(key)) fields.push_back(fmt::format("{}.metadata.labels[{}]", path, key));
      }
    };
    check(api::Find(object, {"template"}), "template");
    check(api::Find(object, {"spec", "template"}), "spec.template");
    check(api::Find(object, {"spec", "jobTemplate"}), "spec.jobTemplate");
    check(api::Find(object, {"spec", "jobTemplate", "spec", "template"}), "spec.jobTemplate.spec.template");
    for (const auto& [i, claim] :
         std::views::enumerate(api::ArrayAt(object, {"spec", "volumeClaimTemplates"})))
      check(&claim, fmt::format("spec.volumeClaimTemplates[{}]", i));
    return fields;
  };
  for (const std::string& field : misplaced(proposal.after)) {
    const std::string problem = fmt::format(
        "it has no effect on a template; move it to the {}'s own metadata.annotations", proposal.kind.name);
    // What is stored already must stay editable: a claim template, for one, cannot change.
    if (!proposal.before || !std::ranges::contains(misplaced(*proposal.before), field))
      Refuse(proposal, {api::InvalidField(field, problem)});
    proposal.warnings.push_back(fmt::format("{}: {}", field, problem));
  }
}

// A wave that selects no cluster is passed over, so a slip in the canary's selector would end the staging.
void WarnOfEmptyWaves(const registry::Proposal& proposal, const Rollout& rollout,
                      const DesiredState& desired_state) {
  for (const auto& [i, wave] : std::views::enumerate(rollout.waves)) {
    const auto matches = [&](const auto& cluster) { return rollout.WaveOf(cluster.second) == i; };
    if (desired_state.Clusters().empty() || std::ranges::any_of(desired_state.Clusters(), matches)) continue;
    proposal.warnings.push_back(
        fmt::format(R"(wave {} of {}, "{}", has no cluster, so no later wave waits for it)", i + 1,
                    proposal.key.name, wave.ToString()));
  }
}

// The data is the source's alone, so a manifest can neither wipe it nor put a placeholder in its place.
void AdmitSource(const registry::Proposal& proposal, const std::string& source) {
  static const api::Json kNothing;
  const api::Json& before = proposal.before ? *proposal.before : kNothing;
  if (api::BoolAt(proposal.after, {"immutable"}))
    Refuse(proposal,
           {api::InvalidField(AnnotationField(api::kSource), "an immutable object cannot follow a source")});
  if (source != api::StringAt(before, {"metadata", "annotations", api::kSource}) &&
      !proposal.may("adopt", proposal.key)) {
    throw api::Forbidden(
        fmt::format("setting {} takes the verb \"adopt\" on {}, since it reads a member's object",
                    api::kSource, proposal.key.resource));
  }
  CopyData(before, proposal.after);
}

void AdmitWrite(const registry::Proposal& proposal, const registry::Registry& registry,
                const DesiredState& desired_state) {
  KeepWithinRelease(proposal, desired_state);
  const Policy policy = ReadPolicy(proposal.key, proposal.after);
  if (!policy.faults.empty()) Refuse(proposal, policy.faults);
  CheckTemplates(proposal);
  try {
    CheckOverrides(proposal.kind, proposal.after, policy.overrides);
  } catch (const std::invalid_argument& error) {
    Refuse(proposal, {api::InvalidField(AnnotationField(api::kOverrides), error.what())});
  }

  if (proposal.key.resource == kJobs) CheckJobDivision(proposal, policy);
  if (proposal.key.resource == kStatefulSets) CheckStatefulSetDivision(proposal, policy);

  if (!policy.source.empty()) AdmitSource(proposal, policy.source);

  const DesiredObjectPtr stored = proposal.before ? desired_state.Find(proposal.key) : nullptr;
  if (policy.adopt > (stored ? stored->policy.adopt : Adopt::kNo) && !proposal.may("adopt", proposal.key)) {
    throw api::Forbidden(
        fmt::format("setting {} takes the verb \"adopt\" on {}, since it takes over members' objects",
                    api::kAdopt, proposal.key.resource));
  }
  if (!CheckScopedWrite(proposal, desired_state)) return;
  CheckRemovals(proposal, proposal.scope.empty() ? policy : ReadPolicy(proposal.key, proposal.after),
                desired_state);
  WarnOfEmptyWaves(proposal, policy.rollout, desired_state);
  if (proposal.key.resource == api::kClusters && !proposal.before) {
    // The hub that this one was restored from may have the member too.
    if (const int64_t epoch = ReadEpoch(registry).value)
      api::Ensure(proposal.after, {"status", "epoch"}) = epoch;
  }
}

void AdmitDelete(const api::Object& object, std::string_view scope, const DesiredState& desired_state) {
  CheckScopedDelete(object, scope, desired_state);
  if (!registry::IsMemberCredential(object.key)) return;
  for (const auto& [name, cluster] : desired_state.Clusters()) {
    if (cluster.secret_name != object.key.name) continue;
    throw registry::Forbidden(
        object.key,
        fmt::format("it holds the credentials of cluster {0}; `kubefed unjoin {0}` removes both", name));
  }
}

}  // namespace

Admission::Admission(registry::Registry& registry, const DesiredState& desired_state)
    : writes_(registry.Admit(std::bind_back(AdmitWrite, std::cref(registry), std::cref(desired_state)))),
      deletes_(registry.AdmitDeletions(std::bind_back(AdmitDelete, std::cref(desired_state)))) {}

}  // namespace kubefed::sync
