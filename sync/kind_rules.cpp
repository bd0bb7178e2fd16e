#include "sync/kind_rules.h"

#include <algorithm>
#include <array>
#include <span>

#include "federation/api/names.h"
#include "federation/base/crypto.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Erase;
using api::Json;
using api::StringAt;

std::string_view Name(const Json& object) { return StringAt(object, {"metadata", "name"}); }
std::string_view Label(const Json& object, std::string_view key) {
  return StringAt(object, {"metadata", "labels", key});
}
std::string_view Note(const Json& object) {
  return StringAt(object, {"metadata", "annotations", kSentAnnotation});
}
bool IsNamed(const Json& object, std::string_view ns, std::string_view name) {
  return StringAt(object, {"metadata", "namespace"}) == ns && Name(object) == name;
}
bool Has(const api::JsonArray& list, const Json& item) { return std::ranges::find(list, item) != list.end(); }

void EraseAnnotations(Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) Erase(object, {"metadata", "annotations", key});
}

std::span<Json> Items(Json& object, api::JsonPath path) {
  Json* list = api::Find(object, path);
  if (!list || !list->is_array()) return {};
  return {list->get_array().data(), list->get_array().size()};
}

// The wanted items and the member's own, in the order of the member's list, so that a settled list stays
// equal.
api::JsonArray MergeItems(const api::JsonArray& wanted, const api::JsonArray& live,
                          const auto& is_members_own) {
  api::JsonArray merged;
  for (const Json& item : live) {
    if (Has(wanted, item) || is_members_own(item)) merged.push_back(item);
  }
  for (const Json& item : wanted) {
    if (!Has(merged, item)) merged.push_back(item);
  }
  return merged;
}

bool Always(const Json&) { return true; }
bool IsOwned(const Json& object) { return !ArrayAt(object, {"metadata", "ownerReferences"}).empty(); }
bool IsBuiltInRole(const Json& object) {
  return Label(object, "kubernetes.io/bootstrapping") == "rbac-defaults";
}
bool IsDefaultAccount(const Json& object) { return Name(object) == "default"; }
bool IsApiServerService(const Json& object) { return IsNamed(object, "default", "kubernetes"); }
bool IsDefaultServiceRange(const Json& object) { return Name(object) == "kubernetes"; }

bool IsSystemNamespace(const Json& object) {
  const std::string_view name = Name(object);
  return name == "default" || name == "kube-system" || name == "kube-public" || name == "kube-node-lease" ||
         name == api::kSystemNamespace;
}

bool IsLocalSecret(const Json& object) {
  const std::string_view type = StringAt(object, {"type"});
  return type == "helm.sh/release.v1" || type == "bootstrap.kubernetes.io/token";
}

bool IsLocalConfigMap(const Json& object) {
  return Name(object) == "kube-root-ca.crt" || Label(object, "owner") == "helm" ||
         IsNamed(object, "kube-system", "extension-apiserver-authentication");
}

// Hand-written ones, for a Service with no selector, are sent.
bool AreGeneratedEndpoints(const Json& object) {
  return IsApiServerService(object) ||
         Label(object, "endpoints.kubernetes.io/managed-by") == "endpoint-controller" ||
         Label(object, "endpointslice.kubernetes.io/managed-by").ends_with("-controller.k8s.io");
}

void StripNamespace(Json& object) { Erase(object, {"spec"}); }

void StripSecret(Json& object) {
  if (StringAt(object, {"type"}) != "kubernetes.io/service-account-token") return;
  Erase(object, {"data"});
  EraseAnnotations(object, {"kubernetes.io/service-account.uid"});
}

void StripService(Json& object) {
  if (StringAt(object, {"spec", "clusterIP"}) != "None") Erase(object, {"spec", "clusterIP"});
  if (!Has(ArrayAt(object, {"spec", "clusterIPs"}), "None")) Erase(object, {"spec", "clusterIPs"});
  if (api::IntAt(object, {"spec", "healthCheckNodePort"}) == 0)
    Erase(object, {"spec", "healthCheckNodePort"});
  for (Json& port : Items(object, {"spec", "ports"})) {
    if (api::IntAt(port, {"nodePort"}).value_or(0) == 0) Erase(port, {"nodePort"});
  }
}

void StripUnusedServiceFields(Json& object) {
  if (StringAt(object, {"spec", "sessionAffinity"}) != "ClientIP")
    Erase(object, {"spec", "sessionAffinityConfig"});
  if (StringAt(object, {"spec", "type"}) == "ExternalName") Erase(object, {"spec", "internalTrafficPolicy"});
}

void StripClaimTemplateStatus(Json& object) {
  for (Json& claim : Items(object, {"spec", "volumeClaimTemplates"})) Erase(claim, {"status"});
}

void StripAccount(Json& object) {
  const std::string generated = std::string(Name(object)) + "-token-";
  constexpr size_t kRandomSuffix = 5;
  api::JsonArray kept;
  for (const Json& secret : ArrayAt(object, {"secrets"})) {
    const std::string_view name = StringAt(secret, {"name"});
    if (!name.starts_with(generated) || name.size() != generated.size() + kRandomSuffix)
      kept.push_back(secret);
  }
  if (!kept.empty())
    api::Ensure(object, {"secrets"}) = kept;
  else
    Erase(object, {"secrets"});
}

std::string NotePullSecrets(const Json& object) {
  std::string names;
  for (const Json& secret : ArrayAt(object, {"imagePullSecrets"}))
    names.append(names.empty() ? "" : ",").append(StringAt(secret, {"name"}));
  return names;
}

// The list is atomic, so the member's entries survive only if we send them too.
void RetainPullSecrets(Json& desired, const Json& live) {
  if (!api::Find(desired, {"imagePullSecrets"}) && Note(live).empty()) return;
  const std::string sent_before = "," + std::string(Note(live)) + ",";
  api::JsonArray merged = MergeItems(
      ArrayAt(desired, {"imagePullSecrets"}), ArrayAt(live, {"imagePullSecrets"}), [&](const Json& secret) {
        return !sent_before.contains("," + std::string(StringAt(secret, {"name"})) + ",");
      });
  api::Ensure(desired, {"imagePullSecrets"}) = std::move(merged);
}

void StripClaim(Json& object) {
  EraseAnnotations(object, {"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
                            "volume.beta.kubernetes.io/storage-provisioner",
                            "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"});
  if (StringAt(object, {"spec", "volumeName"}).empty()) Erase(object, {"spec", "volumeName"});
}

void StripVolume(Json& object) {
  Erase(object, {"spec", "claimRef", "uid"});
  Erase(object, {"spec", "claimRef", "resourceVersion"});
}

void StripJob(Json& object) {
  // The member would delete the finished Job, and repair would run it again.
  Erase(object, {"spec", "ttlSecondsAfterFinished"});
  if (api::BoolAt(object, {"spec", "manualSelector"})) return;
  Erase(object, {"spec", "selector"});
  for (const std::string_view label :
       {"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}) {
    Erase(object, {"metadata", "labels", label});
    Erase(object, {"spec", "template", "metadata", "labels", label});
  }
}

void StripPod(Json& object) { Erase(object, {"spec", "ephemeralContainers"}); }

// A digest of the part of a Pod's spec that cannot be edited.
std::string NotePodSpec(const Json& object) {
  Json spec = api::ObjectAt(object, {"spec"});
  for (const std::string_view list : {"containers", "initContainers"}) {
    for (Json& container : Items(spec, {list})) Erase(container, {"image"});
  }
  for (const std::string_view field : {"tolerations", "activeDeadlineSeconds"}) Erase(spec, {field});
  return base::EncodeHex(base::Sha256(api::Serialize(spec)).substr(0, 8));
}

void CopyImages(const Json& from, Json& to, std::string_view list) {
  for (Json& container : Items(to, {list})) {
    for (const Json& wanted : ArrayAt(from, {list})) {
      if (StringAt(wanted, {"name"}) == StringAt(container, {"name"}))
        api::Ensure(container, {"image"}) = StringAt(wanted, {"image"});
    }
  }
}

// Admission may have rewritten fields that are immutable since. If the user edited one, the member must
// refuse.
void RetainPodSpec(Json& desired, const Json& live) {
  if (Note(desired) != Note(live)) return;
  Json& wanted = api::Ensure(desired, {"spec"});
  Json spec = api::ObjectAt(live, {"spec"});
  Erase(spec, {"ephemeralContainers"});
  CopyImages(wanted, spec, "containers");
  CopyImages(wanted, spec, "initContainers");
  if (const Json* deadline = api::Find(wanted, {"activeDeadlineSeconds"}))
    api::Ensure(spec, {"activeDeadlineSeconds"}) = *deadline;
  api::JsonArray tolerations = ArrayAt(spec, {"tolerations"});
  for (const Json& toleration : ArrayAt(wanted, {"tolerations"})) {
    if (!Has(tolerations, toleration)) tolerations.push_back(toleration);
  }
  api::Ensure(spec, {"tolerations"}) = tolerations;
  wanted = spec;
}

void StripWorkload(Json& object) {
  EraseAnnotations(object, {"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
                            "deprecated.daemonset.template.generation"});
  for (const std::string_view strategy : {"strategy", "updateStrategy"}) {
    if (api::ObjectAt(object, {"spec", strategy, "rollingUpdate"}).empty())
      Erase(object, {"spec", strategy, "rollingUpdate"});
  }
}

void StripAggregatedRules(Json& object) {
  if (!api::ObjectAt(object, {"aggregationRule"}).empty()) Erase(object, {"rules"});
}

// Charts leave an empty bundle, or an encoded newline, for an injector to fill.
void StripPlaceholderBundle(Json& holder, api::JsonPath path) {
  if (const std::string_view bundle = StringAt(holder, path); bundle.empty() || bundle == "Cg==")
    Erase(holder, path);
}
void StripWebhooks(Json& object) {
  for (Json& webhook : Items(object, {"webhooks"}))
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
  for (Json& webhook : Items(desired, {"webhooks"})) {
    const api::JsonArray& held = ArrayAt(live, {"webhooks"});
    const auto* same = std::ranges::find(held, StringAt(webhook, {"name"}),
                                         [](const Json& each) { return StringAt(each, {"name"}); });
    if (same == held.end() || !api::Find(webhook, {"namespaceSelector"})) continue;
    const api::JsonArray merged =
        MergeItems(ArrayAt(webhook, terms), ArrayAt(*same, terms), [&](const Json& term) {
          return IsProviderTerm(term) && !Note(live).contains(TermDigest(webhook, term));
        });
    if (!merged.empty()) api::Ensure(webhook, terms) = merged;
  }
}

void StripDefinition(Json& object) {
  StripPlaceholderBundle(object, {"spec", "conversion", "webhook", "clientConfig", "caBundle"});
}
void StripApiService(Json& object) { StripPlaceholderBundle(object, {"spec", "caBundle"}); }

constexpr auto kRules = std::to_array<KindRules>({
    {.resource = api::kSecrets, .is_local = IsLocalSecret, .strip = StripSecret, .keeps_all_fields = true},
    {.resource = "configmaps", .is_local = IsLocalConfigMap, .keeps_all_fields = true},
    {.resource = api::kNamespaces,
     .is_local = IsSystemNamespace,
     .strip = StripNamespace,
     .contains_others = true,
     .keeps_all_fields = true},
    {.resource = "services",
     .is_local = IsApiServerService,
     .strip = StripService,
     .strip_normalized = StripUnusedServiceFields},
    {.resource = "serviceaccounts",
     .is_local = IsDefaultAccount,
     .strip = StripAccount,
     .note = NotePullSecrets,
     .retain = RetainPullSecrets,
     .keeps_all_fields = true},
    {.resource = "persistentvolumeclaims", .is_local = IsOwned, .strip = StripClaim, .holds_data = true},
    {.resource = "persistentvolumes", .strip = StripVolume, .holds_data = true},
    {.resource = "pods",
     .is_local = IsOwned,
     .strip = StripPod,
     .note = NotePodSpec,
     .retain = RetainPodSpec},
    {.resource = "endpoints", .is_local = AreGeneratedEndpoints, .keeps_all_fields = true},
    {.resource = "endpointslices.discovery.k8s.io", .is_local = AreGeneratedEndpoints},
    {.resource = "deployments.apps", .strip = StripWorkload},
    {.resource = "daemonsets.apps", .strip = StripWorkload},
    {.resource = kStatefulSets, .strip_normalized = StripClaimTemplateStatus},
    {.resource = "replicasets.apps", .is_local = IsOwned},
    {.resource = "controllerrevisions.apps", .is_local = IsOwned},
    {.resource = kJobs, .strip = StripJob},
    {.resource = "networkpolicies.networking.k8s.io", .whole = "spec"},
    {.resource = "servicecidrs.networking.k8s.io", .is_local = IsDefaultServiceRange},
    {.resource = "roles.rbac.authorization.k8s.io", .is_local = IsBuiltInRole, .whole = "rules"},
    {.resource = "rolebindings.rbac.authorization.k8s.io", .is_local = IsBuiltInRole, .whole = "subjects"},
    {.resource = "clusterroles.rbac.authorization.k8s.io",
     .is_local = IsBuiltInRole,
     .strip = StripAggregatedRules,
     .whole = "rules"},
    {.resource = "clusterrolebindings.rbac.authorization.k8s.io",
     .is_local = IsBuiltInRole,
     .whole = "subjects"},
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

    {.resource = api::kClusters, .is_local = Always},
    {.resource = "events", .is_local = Always},
    {.resource = "events.events.k8s.io", .is_local = Always},
    {.resource = "nodes", .is_local = Always},
    {.resource = "leases.coordination.k8s.io", .is_local = Always},
    {.resource = "certificatesigningrequests.certificates.k8s.io", .is_local = Always},
    {.resource = "csinodes.storage.k8s.io", .is_local = Always},
    {.resource = "csistoragecapacities.storage.k8s.io", .is_local = Always},
    {.resource = "volumeattachments.storage.k8s.io", .is_local = Always},
    {.resource = "ipaddresses.networking.k8s.io", .is_local = Always},
    {.resource = "resourceslices.resource.k8s.io", .is_local = Always},
});

}  // namespace

const KindRules& RulesFor(std::string_view resource) {
  static constexpr KindRules kDefaults;
  const auto* found = std::ranges::find(kRules, resource, &KindRules::resource);
  return found == kRules.end() ? kDefaults : *found;
}

bool IsLocal(const api::Key& key, const Json& object) {
  const KindRules& rules = RulesFor(key.resource);
  return key.ns == api::kSystemNamespace || key.resource.ends_with(".metrics.k8s.io") ||
         (rules.is_local != nullptr && rules.is_local(object));
}

}  // namespace kubefed::sync
