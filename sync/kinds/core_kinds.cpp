// The rules for Namespaces, configuration, accounts, RBAC and storage, and the kinds that describe one
// cluster.
#include "federation/api/schema/names.h"
#include "sync/kinds/health_check.h"
#include "sync/kinds/kind_rules.h"
#include "sync/kinds/object_fields.h"
#include "sync/kinds/status_aggregation.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Erase;
using api::Json;
using api::StringAt;

bool Always(const Json&) { return true; }

bool IsBuiltInRole(const Json& object) {
  return LabelOf(object, "kubernetes.io/bootstrapping") == "rbac-defaults";
}

bool IsDefaultAccount(const Json& object) { return NameOf(object) == "default"; }

bool IsSystemNamespace(const Json& object) {
  const std::string_view name = NameOf(object);
  return name == "default" || name == "kube-system" || name == "kube-public" || name == "kube-node-lease" ||
         name == api::kSystemNamespace;
}

bool IsLocalSecret(const Json& object) {
  const std::string_view type = StringAt(object, {"type"});
  return type == "helm.sh/release.v1" || type == "bootstrap.kubernetes.io/token";
}

bool IsLocalConfigMap(const Json& object) {
  return NameOf(object) == "kube-root-ca.crt" || LabelOf(object, "owner") == "helm" ||
         IsNamed(object, "kube-system", "extension-apiserver-authentication");
}

void StripNamespace(Json& object) { Erase(object, {"spec"}); }

void StripSecret(Json& object) {
  if (StringAt(object, {"type"}) != "kubernetes.io/service-account-token") return;
  Erase(object, {"data"});
  EraseAnnotations(object, {"kubernetes.io/service-account.uid"});
}

void StripAccount(Json& object) {
  const std::string generated = std::string(NameOf(object)) + "-token-";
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
  if (!api::Find(desired, {"imagePullSecrets"}) && SentNoteOf(live).empty()) return;
  const std::string sent_before = "," + std::string(SentNoteOf(live)) + ",";
  api::JsonArray merged = MergeItems(
      ArrayAt(desired, {"imagePullSecrets"}), ArrayAt(live, {"imagePullSecrets"}), [&](const Json& secret) {
        return !sent_before.contains("," + std::string(StringAt(secret, {"name"})) + ",");
      });
  api::Ensure(desired, {"imagePullSecrets"}) = std::move(merged);
}

void StripAggregatedRules(Json& object) {
  if (!api::ObjectAt(object, {"aggregationRule"}).empty()) Erase(object, {"rules"});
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

void AssessClaim(const HealthCheck& check) {
  const std::string_view phase = StringAt(check.status, {"phase"});
  if (phase == "Lost") check.Set(Health::kFailed, "its volume is lost");
  if (phase != "Bound") check.Set(Health::kProgressing, "it is not bound");
}

}  // namespace

std::vector<KindRules> CoreKinds() {
  return {
      {.resource = api::kSecrets, .is_local = IsLocalSecret, .strip = StripSecret, .keeps_all_fields = true},
      {.resource = "configmaps", .is_local = IsLocalConfigMap, .keeps_all_fields = true},
      {.resource = api::kNamespaces,
       .is_local = IsSystemNamespace,
       .strip = StripNamespace,
       .contains_others = true,
       .keeps_all_fields = true},
      {.resource = "serviceaccounts",
       .is_local = IsDefaultAccount,
       .strip = StripAccount,
       .note = NotePullSecrets,
       .retain = RetainPullSecrets,
       .keeps_all_fields = true},
      {.resource = "roles.rbac.authorization.k8s.io", .is_local = IsBuiltInRole, .exclusive_field = "rules"},
      {.resource = "rolebindings.rbac.authorization.k8s.io",
       .is_local = IsBuiltInRole,
       .exclusive_field = "subjects"},
      {.resource = "clusterroles.rbac.authorization.k8s.io",
       .is_local = IsBuiltInRole,
       .strip = StripAggregatedRules,
       .exclusive_field = "rules"},
      {.resource = "clusterrolebindings.rbac.authorization.k8s.io",
       .is_local = IsBuiltInRole,
       .exclusive_field = "subjects"},

      {.resource = "persistentvolumeclaims",
       .is_local = IsOwned,
       .strip = StripClaim,
       .holds_data = true,
       .assess_health = AssessClaim,
       .aggregate_status = AggregateByPhase},
      {.resource = "persistentvolumes", .strip = StripVolume, .holds_data = true},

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
  };
}

}  // namespace kubefed::sync
