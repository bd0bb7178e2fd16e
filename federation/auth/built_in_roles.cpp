#include "federation/auth/built_in_roles.h"

#include <array>

namespace kubefed::auth {
namespace {

using Strings = std::vector<std::string>;

std::map<std::string_view, std::vector<Rule>> MakeRoles() {
  const Strings read = {"get", "list", "watch"};
  const Strings write = {"create", "delete", "deletecollection", "patch", "update"};
  const std::map<std::string, Strings> workloads = {
      {"",
       {"configmaps", "events", "persistentvolumeclaims", "pods", "replicationcontrollers",
        "replicationcontrollers/scale", "serviceaccounts", "services"}},
      {"apps",
       {"daemonsets", "deployments", "deployments/scale", "replicasets", "replicasets/scale", "statefulsets",
        "statefulsets/scale"}},
      {"autoscaling", {"horizontalpodautoscalers"}},
      {"batch", {"cronjobs", "jobs"}},
      {"events.k8s.io", {"events"}},
      {"networking.k8s.io", {"ingresses", "networkpolicies"}},
      {"policy", {"poddisruptionbudgets"}},
      {"resource.k8s.io", {"resourceclaims", "resourceclaimtemplates"}},
  };

  std::vector<Rule> view = {
      {read, {""}, {"endpoints", "limitranges", "namespaces", "pods/log", "resourcequotas"}},
      {read, {"apps"}, {"controllerrevisions"}},
      {read, {"discovery.k8s.io"}, {"endpointslices"}},
      {read, {"federation"}, {"clusters"}},
      {read, {"", "apps", "autoscaling", "batch", "networking.k8s.io", "policy"}, {"*/status"}},
  };
  for (const auto& [group, resources] : workloads) view.push_back({read, {group}, resources});

  std::vector<Rule> edit = view;
  for (const auto& [group, resources] : workloads) edit.push_back({write, {group}, resources});
  for (const Strings& verbs : {read, write}) {
    edit.push_back(
        {verbs,
         {""},
         {"pods/attach", "pods/exec", "pods/portforward", "pods/proxy", "secrets", "services/proxy"}});
    edit.push_back({verbs, {"coordination.k8s.io"}, {"leases"}});
  }
  edit.push_back({{"create"}, {""}, {"pods/eviction", "serviceaccounts/token"}});
  edit.push_back({{"impersonate"}, {""}, {"serviceaccounts"}});

  std::vector<Rule> admin = edit;
  for (const Strings& verbs : {read, write})
    admin.push_back({verbs, {std::string(kRbacGroup)}, {"rolebindings", "roles"}});

  const std::vector<Rule> everything = {{{"*"}, {"*"}, {"*"}}, {.verbs = {"*"}, .non_resource_urls = {"*"}}};
  return {{"view", view}, {"edit", edit}, {"admin", admin}, {"cluster-admin", everything}};
}

}  // namespace

const std::map<std::string_view, std::vector<Rule>>& BuiltInRoles() {
  static const auto kRoles = MakeRoles();
  return kRoles;
}

std::vector<std::string_view> AggregatedInto(const api::StringMap& labels) {
  std::vector<std::string_view> roles;
  // Each of these includes the one before it.
  for (const std::string_view role : std::array{"view", "edit", "admin"}) {
    const auto label = labels.find(std::string(kRbacGroup).append("/aggregate-to-").append(role));
    if (!roles.empty() || (label != labels.end() && label->second == "true")) roles.push_back(role);
  }
  return roles;
}

}  // namespace kubefed::auth
