#include "kubefed/membership/account.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/client/tokens.h"
#include "kubefed/cli/objects.h"

namespace kubefed::cli {
namespace {

using Names = std::vector<std::string>;

struct Rule {
  Names verbs;
  Names api_groups;
  Names resources;
  Names resource_names;
};
BOOST_DESCRIBE_STRUCT(Rule, (), (verbs, api_groups, resources, resource_names))

api::Json Role(const Account& account, const std::string& ns, const Rule& rule) {
  api::Json role = NewObject(kRbacVersion, ns.empty() ? "ClusterRole" : "Role", ns, account.Name());
  api::JsonArray& rules = api::Ensure(role, {"rules"}).emplace_array();
  rules.push_back(api::ToJson(rule));
  if (!ns.empty()) return role;
  // The hub probes a few URLs, and needs them all to pass on a role that names one.
  api::Json urls;
  const bool everything = rule.resource_names.empty();
  api::Ensure(urls, {"verbs"}) = api::ToJson(everything ? Names{"*"} : Names{"get"});
  api::Ensure(urls, {"nonResourceURLs"}) =
      api::ToJson(everything ? Names{"*"} : Names{"/healthz", "/readyz", "/version"});
  rules.push_back(urls);
  return role;
}

api::Json ServiceAccountOf(const Account& account) {
  return NewObject("v1", "ServiceAccount", account.ns, account.Name());
}

// Each kind in every namespace. Bindings come first, so that rights end first.
std::vector<api::Json> KindsOfAccount() {
  std::vector<api::Json> kinds;
  for (const std::string_view kind : {"ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role"})
    kinds.push_back(NewObject(kRbacVersion, kind, "", ""));
  kinds.push_back(NewObject("v1", "ServiceAccount", "", ""));
  // A restored hub makes this one itself.
  kinds.push_back(NewObject("coordination.k8s.io/v1", "Lease", "", ""));
  return kinds;
}

std::vector<api::Json> FindObjects(client::Client& member, const Account& account) {
  std::vector<api::Json> found;
  for (const api::Json& kind : KindsOfAccount())
    for (api::Json& object : ListLike(member, kind, account.Mark().Selector()))
      if (NameOf(object) == account.Name()) found.push_back(std::move(object));
  return found;
}

void SetOwner(client::Client& member, const api::Json& object, const api::Json& owner) {
  api::Json patch;
  api::Ensure(patch, {"metadata", "ownerReferences"})
      .emplace_array()
      .push_back(
          api::ToJson(api::StringMap{{"apiVersion", std::string(api::StringAt(owner, {"apiVersion"}))},
                                     {"kind", std::string(api::StringAt(owner, {"kind"}))},
                                     {"name", NameOf(owner)},
                                     {"uid", std::string(api::StringAt(owner, {"metadata", "uid"}))}}));
  member.MergePatch(PathOf(object), patch);
}

}  // namespace

Account Account::Of(client::Client& hub, const std::string& ns) {
  const api::Json system = hub.Get(PathOf(NamespaceObject(api::kSystemNamespace)));
  return {.hub_id = std::string(api::StringAt(system, {"metadata", "uid"})),
          .ns = ns.empty() ? std::string(api::kSystemNamespace) : ns};
}

std::string Account::Name() const { return api::AccountName(hub_id); }

Label Account::Mark() const { return {std::string(api::kAccountLabel), hub_id}; }

std::vector<api::Json> Account::Objects(const Names& namespaces) const {
  const Rule everything{{"*"}, {"*"}, {"*"}};
  std::map<std::string, Rule> rule_by_namespace{{"", everything}};
  if (!namespaces.empty()) {
    Names visible = namespaces;
    visible.emplace_back("kube-system");
    rule_by_namespace[""] = {{"get"}, {""}, {"namespaces"}, visible};
    rule_by_namespace[ns] = {{"create"}, {""}, {"serviceaccounts/token"}, {Name()}};
    for (const std::string& granted : namespaces) rule_by_namespace[granted] = everything;
  }
  const api::Json subject = api::JsonObject{{"kind", "ServiceAccount"}, {"namespace", ns}, {"name", Name()}};
  std::vector<api::Json> objects;
  objects.push_back(ServiceAccountOf(*this));
  for (const auto& [where, rule] : rule_by_namespace) {
    objects.push_back(Role(*this, where, rule));
    objects.push_back(NewBinding(where, Name(), where.empty() ? "ClusterRole" : "Role", Name(), subject));
  }
  for (api::Json& object : objects) api::Ensure(object, {"metadata", "labels", api::kAccountLabel}) = hub_id;
  return objects;
}

void CheckMayGrant(client::Client& member, const Account& account, const Names& namespaces) {
  std::vector<api::Json> objects = account.Objects(namespaces);
  if (!member.Find(PathOf(NamespaceObject(account.ns)))) objects.push_back(NamespaceObject(account.ns));
  RequireRights(member, {"create", "patch"}, objects);
  RequireRights(member, {"list"}, KindsOfAccount());
  if (!May(member, {"create", "", "serviceaccounts", account.ns, "token"}))
    throw std::runtime_error("you may not create serviceaccounts/token in " + account.ns);
  for (const std::string& ns : namespaces.empty() ? Names{""} : namespaces) {
    const std::string roles = ns.empty() ? "clusterroles" : "roles";
    const auto may = [&](const char* verb) {
      return May(member, {verb, std::string(kRbacGroup), roles, ns});
    };
    if (!May(member, {"*", "*", "*", ns}) && !(may("escalate") && may("bind")))
      throw std::runtime_error("you may not grant rights that you lack");
  }
}

void Grant(client::Client& member, const Account& account, const Names& namespaces) {
  const std::vector<api::Json> wanted = account.Objects(namespaces);
  for (const api::Json& object : wanted) member.Apply(PathOf(object), object);
  for (const api::Json& object : FindObjects(member, account))
    if (api::StringAt(object, {"kind"}) != "Lease" && std::ranges::count(wanted, PathOf(object), PathOf) == 0)
      DeleteExactly(member, object);
}

std::string IssueToken(Session& session, client::Client& member, const Account& account) {
  return session.loop.Run(client::RequestToken(member.Connection(), account.ns, account.Name()));
}

void CheckMayRevoke(client::Client& member, const Account& account) {
  RequireRights(member, {"list"}, KindsOfAccount());
  RequireRights(member, {"delete"}, FindObjects(member, account));
}

void Revoke(Session& session, client::Client& member, const Account& account) {
  const std::vector<api::Json> objects = FindObjects(member, account);
  for (const api::Json& object : objects) DeleteExactly(member, object);
  WaitUntilGone(session, member, objects);
}

void RevokeFromWithin(Session& session, client::Client& account_client, const Account& account) {
  const api::Json role =
      account_client.Get(PathOf(NewObject(kRbacVersion, "ClusterRole", "", account.Name())));
  for (const api::Json& object : FindObjects(account_client, account))
    if (PathOf(object) != PathOf(role)) SetOwner(account_client, object, role);
  const api::Json ns = account_client.Get(PathOf(NamespaceObject(account.ns)));
  if (const auto reason = WhyKeepNamespace(session, account_client, ns, account.Mark())) {
    session.progress.Note(fmt::format("Namespace {} stays, because {}.", account.ns, *reason));
  } else {
    // So that the role goes too, even if this command ends here.
    SetOwner(account_client, role, ns);
    DeleteExactly(account_client, ns);
  }
  DeleteExactly(account_client, role);
}

}  // namespace kubefed::cli
