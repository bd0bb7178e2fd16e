#include "federation/client/contents/generated_objects.h"

#include <algorithm>
#include <array>

namespace kubefed::client {
namespace {

struct Generated {
  std::string_view resource;
  std::string_view name;   // Empty: any.
  std::string_view label;  // That it must have, if any.
  bool only_on_openshift = false;
};

constexpr std::string_view kRoleBindings = "rolebindings.rbac.authorization.k8s.io";
constexpr auto kGenerated = std::to_array<Generated>({
    {"serviceaccounts", "default"},
    {"configmaps", "kube-root-ca.crt"},
    // Istio, and the meshes that are built on it.
    {"configmaps", "istio-ca-root-cert", "istio.io/config"},
    {"configmaps", "istio-ca-crl", "istio.io/config"},
    // trust-manager's copies of a CA bundle.
    {"configmaps", "", "trust.cert-manager.io/bundle"},
    {"secrets", "", "trust.cert-manager.io/bundle"},
    // Operator Lifecycle Manager's notices of the operators that serve the namespace.
    {"clusterserviceversions.operators.coreos.com", "", "olm.copiedFrom"},
    {"configmaps", kOpenShiftConfigMap},
    {"serviceaccounts", "builder", "", true},
    {"serviceaccounts", "deployer", "", true},
    {kRoleBindings, "system:deployers", "", true},
    {kRoleBindings, "system:image-builders", "", true},
    {kRoleBindings, "system:image-pullers", "", true},
    // These only show the RBAC objects again, which are judged for themselves.
    {"rolebindings.authorization.openshift.io"},
    {"roles.authorization.openshift.io"},
});

// OpenShift gives each ServiceAccount a pull secret, and before 4.16 a token too, named
// ACCOUNT-dockercfg-xxxxx and ACCOUNT-token-xxxxx.
bool IsAccountSecret(const api::Key& key, const api::Json& object) {
  constexpr size_t kRandomSuffix = 5;
  if (key.resource != "secrets") return false;
  for (const std::string_view annotation :
       {"kubernetes.io/service-account.name", "openshift.io/internal-registry-auth-token.service-account"}) {
    const std::string account(api::StringAt(object, {"metadata", "annotations", annotation}));
    for (const std::string& prefix : {account + "-dockercfg-", account + "-token-"}) {
      if (key.name.starts_with(prefix) && key.name.size() == prefix.size() + kRandomSuffix) return true;
    }
  }
  return false;
}

}  // namespace

bool IsGeneratedForEveryNamespace(const api::Key& key, const api::Json& object, bool on_openshift) {
  const auto matches = [&](const Generated& row) {
    return row.resource == key.resource && (row.name.empty() || row.name == key.name) &&
           (row.label.empty() || api::Find(object, {"metadata", "labels", row.label})) &&
           (on_openshift || !row.only_on_openshift);
  };
  return std::ranges::any_of(kGenerated, matches) || (on_openshift && IsAccountSecret(key, object));
}

}  // namespace kubefed::client
