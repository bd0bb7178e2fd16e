#include "federation/registry/authorizer.h"

#include <fmt/core.h>

#include "federation/auth/built_in_roles.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

// Every verb, since the reply to a write shows the object, and a changed CA or proxy gives the token away.
bool TouchesCredentials(const auth::Action& action) {
  return action.group.empty() && action.resource == api::kSecrets && action.ns == api::kSystemNamespace;
}

bool BecomesMaster(const auth::Action& action) {
  return action.verb == "impersonate" && action.resource == "groups" && action.name == auth::kMastersGroup;
}

}  // namespace

api::Key RoleOf(const api::Key& key, const api::Json& binding) {
  std::string name(api::StringAt(binding, {"roleRef", "name"}));
  if (api::StringAt(binding, {"roleRef", "kind"}) == "Role")
    return {std::string(kRoles), key.ns, std::move(name)};
  return {std::string(kClusterRoles), "", std::move(name)};
}

auth::Action ActionOn(std::string_view verb, const api::Key& key) {
  return {.verb = verb,
          .group = GroupOf(key.resource),
          .resource = PluralOf(key.resource),
          .ns = key.ns,
          .name = key.name};
}

Authorizer::Authorizer(ObjectCache& cache)
    : subscription_(cache.Observe([this](const Change& change) {
        if (IsRole(change.Key())) OnRoleChanged(change);
        if (IsBinding(change.Key())) OnBindingChanged(change);
      })) {}

void Authorizer::OnRoleChanged(const Change& change) {
  const api::Key& key = change.Key();
  roles_.erase(key);
  extensions_.erase(key);
  if (!change.after) return;
  const api::Json role = change.after->Parse();
  roles_[key] = auth::ReadRules(api::ArrayAt(role, {"rules"}));
  if (key.resource == kClusterRoles && IsHubOnly(role))
    extensions_[key] = auth::AggregatedInto(change.after->labels);
}

void Authorizer::OnBindingChanged(const Change& change) {
  const api::Key& key = change.Key();
  std::map<std::string, Binding>& bindings = bindings_[key.ns];
  bindings.erase(key.name);
  if (const api::Json binding = change.after ? change.after->Parse() : api::Json(); IsHubOnly(binding)) {
    bindings[key.name] = {
        .role = RoleOf(key, binding),
        .subjects = api::FromJson<std::vector<auth::Subject>>(api::ArrayAt(binding, {"subjects"}))};
  }
  if (bindings.empty()) bindings_.erase(key.ns);
}

std::vector<const auth::Rule*> Authorizer::RulesOf(const api::Key& role) const {
  std::vector<const auth::Rule*> rules;
  const auto add = [&](const api::Key& key) {
    const auto found = roles_.find(key);
    if (found == roles_.end()) return;
    for (const auth::Rule& rule : found->second) rules.push_back(&rule);
  };
  add(role);
  if (!IsBuiltInRole(role)) return rules;
  for (const auto& [extension, extended] : extensions_) {
    if (std::ranges::count(extended, role.name) > 0) add(extension);
  }
  return rules;
}

std::vector<const auth::Rule*> Authorizer::RulesOf(const auth::User& user, std::string_view ns) const {
  if (user.IsMaster()) return RulesOf({std::string(kClusterRoles), "", "cluster-admin"});
  std::vector<const auth::Rule*> rules;
  const auto add = [&](std::string_view scope) {
    const auto found = bindings_.find(scope);
    if (found == bindings_.end()) return;
    const auto is_user = [&](const auth::Subject& subject) { return auth::IsSubject(user, subject, scope); };
    for (const auto& [name, binding] : found->second) {
      if (std::ranges::any_of(binding.subjects, is_user))
        std::ranges::copy(RulesOf(binding.role), std::back_inserter(rules));
    }
  };
  add("");
  if (!ns.empty()) add(ns);
  return rules;
}

bool Authorizer::Allows(const auth::User& user, const auth::Action& action) const {
  if (user.IsMaster()) return true;
  if (TouchesCredentials(action) || BecomesMaster(action)) return false;
  return std::ranges::any_of(RulesOf(user, action.ns),
                             [&](const auth::Rule* rule) { return rule->Allows(action); });
}

void Authorizer::Require(const auth::User& user, const auth::Action& action) const {
  if (Allows(user, action)) return;
  const api::Key key = {
      .resource = fmt::format("{}{}{}", action.resource, action.group.empty() ? "" : ".", action.group),
      .name = std::string(action.name)};
  const std::string where =
      action.ns.empty() ? "at the cluster scope" : fmt::format(R"(in the namespace "{}")", action.ns);
  throw Forbidden(
      key, fmt::format(R"(User "{}" cannot {} {}{})", user.name, auth::Describe(action), where,
                       TouchesCredentials(action) ? ": member credentials are for system:masters only" : ""));
}

}  // namespace kubefed::registry
