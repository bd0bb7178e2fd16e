// The rules for webhooks, definitions, API services and custom resources.
#include <algorithm>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "sync/kinds/health_check.h"
#include "sync/kinds/kind_rules.h"
#include "sync/kinds/object_fields.h"
#include "sync/kinds/status_aggregation.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Ensure;
using api::Erase;
using api::Json;
using api::StringAt;

// Charts leave an empty bundle, or an encoded newline, for an injector to fill.
void StripPlaceholderBundle(Json& holder, api::JsonPath path) {
  if (const std::string_view bundle = StringAt(holder, path); bundle.empty() || bundle == "Cg==")
    Erase(holder, path);
}

void StripWebhooks(Json& object) {
  for (Json& webhook : ItemsAt(object, {"webhooks"}))
    StripPlaceholderBundle(webhook, {"clientConfig", "caBundle"});
}

// Whether AKS or GKE Autopilot adds this term to every webhook's namespaceSelector, to keep webhooks out of
// the namespaces that the provider runs.
bool IsProviderTerm(const Json& term) {
  const std::string_view key = StringAt(term, {"key"});
  const api::JsonArray& values = ArrayAt(term, {"values"});
  if (StringAt(term, {"operator"}) != "NotIn")
    return key == "control-plane" && StringAt(term, {"operator"}) == "DoesNotExist";
  if (key == "control-plane") return values == api::JsonArray{"true"};
  if (key == "kubernetes.azure.com/managedby") return values == api::JsonArray{"aks"};
  return key == api::kNameLabel && std::ranges::all_of(values, [](const Json& value) {
           const std::string_view ns = StringAt(value, {});
           return ns == "kube-system" || ns == "kube-node-lease" || ns.starts_with("gke-") ||
                  ns.starts_with("gmp-");
         });
}

std::string TermDigest(const Json& webhook, const Json& term) {
  return base::EncodeHex(
      base::Sha256(std::string(StringAt(webhook, {"name"})) + api::Serialize(term)).substr(0, 4));
}

// Those that the user declared, and so may also take out again.
std::string NoteProviderTerms(const Json& object) {
  std::string digests;
  for (const Json& webhook : ArrayAt(object, {"webhooks"})) {
    for (const Json& term : ArrayAt(webhook, {"namespaceSelector", "matchExpressions"})) {
      if (IsProviderTerm(term)) digests.append(digests.empty() ? "" : ",").append(TermDigest(webhook, term));
    }
  }
  return digests;
}

// A selector is atomic, so the provider's terms survive only if we send them too.
void RetainProviderTerms(Json& desired, const Json& live) {
  const api::JsonPath terms = {"namespaceSelector", "matchExpressions"};
  for (Json& webhook : ItemsAt(desired, {"webhooks"})) {
    const api::JsonArray& held = ArrayAt(live, {"webhooks"});
    const auto* same = std::ranges::find(held, StringAt(webhook, {"name"}),
                                         [](const Json& each) { return StringAt(each, {"name"}); });
    if (same == held.end() || !api::Find(webhook, {"namespaceSelector"})) continue;
    const api::JsonArray merged =
        MergeItems(ArrayAt(webhook, terms), ArrayAt(*same, terms), [&](const Json& term) {
          return IsProviderTerm(term) && !SentNoteOf(live).contains(TermDigest(webhook, term));
        });
    if (!merged.empty()) api::Ensure(webhook, terms) = merged;
  }
}

void StripDefinition(Json& object) {
  StripPlaceholderBundle(object, {"spec", "conversion", "webhook", "clientConfig", "caBundle"});
}

void StripApiService(Json& object) { StripPlaceholderBundle(object, {"spec", "caBundle"}); }

void AssessByConditions(const HealthCheck& check) {
  if (api::IntAt(check.status, {"observedGeneration"})) check.RequireCurrent();
  const int64_t generation = api::IntAt(check.copy, {"metadata", "generation"}).value_or(0);
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    const Json* condition = FindCondition(check.status, type);
    if (condition && api::IntAt(*condition, {"observedGeneration"}).value_or(generation) < generation) {
      check.report.current = false;
      check.Set(Health::kProgressing, "its controller has not seen this revision yet");
    }
  }
  check.SetFromCondition(check.ConditionIs("Stalled", "True"), Health::kFailed);
  check.SetFromCondition(check.ConditionIs("Reconciling", "True"), Health::kProgressing);
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    if (!check.ConditionIs(type, "True"))
      check.SetFromCondition(FindCondition(check.status, type), Health::kProgressing);
  }
}

// The least advanced member's own words, with the hub's generation. For a member that is behind or silent,
// the conditions that others report turn false.
Json AggregateCustom(const StatusAggregation& all) {
  Json status = all.Least();
  if (api::JsonArray addresses = UnionAt(all, {"addresses"});
      !addresses.empty() && StringAt(all.object, {"kind"}) == "Gateway") {
    Ensure(status, {"addresses"}) = std::move(addresses);
  }
  const auto anyone = [&](const auto& has) {
    return std::ranges::any_of(all.statuses, has) || has(Json(api::ObjectAt(all.object, {"status"})));
  };
  api::JsonArray conditions = ArrayAt(status, {"conditions"});
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    const Json* own = FindCondition(status, type);
    const bool overstated = own ? !all.Done() && StringAt(*own, {"status"}) == "True"
                                : anyone([&](const Json& each) { return FindCondition(each, type); });
    if (!overstated) continue;
    Json withheld = all.Condition(type, false, "NotInEveryCluster");
    if (all.Done())
      Ensure(withheld, {"message"}) = all.fleet.members[all.least].cluster + ": it reports no such condition";
    (own ? conditions[own - ArrayAt(status, {"conditions"}).data()] : conditions.emplace_back(nullptr)) =
        std::move(withheld);
  }
  Json generation;
  all.SetObservedGeneration(generation, conditions.empty());
  for (Json& condition : conditions) {
    if (api::Find(condition, {"observedGeneration"}))
      Ensure(condition, {"observedGeneration"}) = CountAt(generation, "observedGeneration");
  }
  if (!conditions.empty()) Ensure(status, {"conditions"}) = std::move(conditions);
  if (anyone([](const Json& each) { return api::IntAt(each, {"observedGeneration"}).has_value(); })) {
    Ensure(status, {"observedGeneration"}) = CountAt(generation, "observedGeneration");
  }
  return status;
}

}  // namespace

std::vector<KindRules> ExtensionKinds() {
  return {
      {.resource = "mutatingwebhookconfigurations.admissionregistration.k8s.io",
       .strip = StripWebhooks,
       .note = NoteProviderTerms,
       .retain = RetainProviderTerms},
      {.resource = "validatingwebhookconfigurations.admissionregistration.k8s.io",
       .strip = StripWebhooks,
       .note = NoteProviderTerms,
       .retain = RetainProviderTerms},
      {.resource = api::kDefinitions, .strip = StripDefinition, .contains_others = true},
      {.resource = "apiservices.apiregistration.k8s.io", .strip = StripApiService},
  };
}

KindRules CustomKindRules() {
  return {.assess_health = AssessByConditions, .aggregate_status = AggregateCustom, .custom = true};
}

}  // namespace kubefed::sync
