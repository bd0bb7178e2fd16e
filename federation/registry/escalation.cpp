#include "federation/registry/escalation.h"

#include <fmt/core.h>

#include "federation/api/annotations.h"
#include "federation/registry/rules/resources.h"
#include "federation/registry/rules/write.h"

namespace kubefed::registry {
namespace {

using api::Json;

// The most that a role can grant, or else why that cannot be known.
struct Grant {
  std::vector<auth::Rule> rules;
  std::string_view unknown;
};

std::string_view Annotation(const Json& object, std::string_view name) {
  return api::StringAt(object, {"metadata", "annotations", name});
}

// The patches of the overrides annotation. One that cannot be read is null.
std::vector<Json> OverridePatches(const Json& object) {
  const std::string_view text = Annotation(object, api::kOverrides);
  if (text.empty()) return {};
  std::vector<Json> patches;
  try {
    for (const api::Override& each : api::ParseOverrides(text)) patches.push_back(api::ParseJson(each.patch));
  } catch (const std::invalid_argument&) {
    patches.emplace_back();
  }
  return patches;
}

// Adds the rules that a patch brings. False if it could change a role in any other way that matters.
// A substitution such as $(cluster.name) stays a word that only a held "*" matches.
bool AddPatchedRules(const Json& patch, api::JsonArray& rules) {
  const auto add_all = [&](const api::JsonArray& more) {
    rules.insert(rules.end(), more.begin(), more.end());
  };
  add_all(api::ArrayAt(patch, {"rules"}));
  for (const Json& operation : api::ArrayAt(patch, {})) {
    if (PatchesOnly(api::JsonArray(1, operation), {"metadata"})) continue;
    if (!IsOneOf(api::StringAt(operation, {"op"}), {"add", "replace"}) ||
        !IsOneOf(api::StringAt(operation, {"path"}), {"/rules", "/rules/-"}))
      return false;
    add_all(api::ArrayAt(operation, {"value"}));
    rules.emplace_back(api::ObjectAt(operation, {"value"}));
  }
  return PatchesOnly(patch, {"metadata", "rules"});
}

Grant GrantOfRole(const Json& role) {
  if (api::Find(role, {"aggregationRule"})) return {.unknown = "the role gathers the rules of other roles"};
  api::JsonArray rules = api::ArrayAt(role, {"rules"});
  for (const Json& patch : OverridePatches(role)) {
    if (!AddPatchedRules(patch, rules)) return {.unknown = "the role's overrides edit its rules in place"};
  }
  return {.rules = auth::ReadRules(rules)};
}

bool MayChangeRoleRef(const Json& patch) { return !PatchesOnly(patch, {"metadata", "subjects"}); }

Grant GrantOfBinding(const Authorizer& authorizer, const ObjectCache& cache, const api::Key& role_key,
                     const Json& binding) {
  const api::ObjectPtr stored = cache.Find(role_key);
  if (!stored) return {.unknown = "the hub does not have the role"};
  if (IsHubOnly(binding) || IsBuiltInRole(role_key)) {
    Grant grant;
    for (const auth::Rule* rule : authorizer.RulesOf(role_key)) grant.rules.push_back(*rule);
    return grant;
  }
  // Where the hub's role does not arrive, the binding means whatever the member has under that name.
  const Json role = stored->Parse();
  const std::string_view selector = Annotation(role, api::kClusterSelector);
  if (IsHubOnly(role) || role_key.name.starts_with("system:") ||
      (!selector.empty() && selector != Annotation(binding, api::kClusterSelector)))
    return {.unknown = "the binding can reach a member that has its own role of that name"};
  return GrantOfRole(role);
}

auth::Action OnRole(std::string_view verb, const api::Key& role, std::string_view ns) {
  return {.verb = verb,
          .group = auth::kRbacGroup,
          .resource = PluralOf(role.resource),
          .ns = ns,
          .name = role.name};
}

void RequireHeld(const Authorizer& authorizer, const auth::User& user, const api::Key& key,
                 const Grant& grant, std::string_view verb) {
  if (!grant.unknown.empty())
    throw Forbidden(
        key, fmt::format(R"(user "{}" needs the verb {} on the role: {})", user.name, verb, grant.unknown));
  const std::string missing = auth::FirstNotHeld(authorizer.RulesOf(user, key.ns), grant.rules);
  if (missing.empty()) return;
  throw Forbidden(key,
                  fmt::format(R"(user "{}" is attempting to grant RBAC permissions not currently held: {})",
                              user.name, missing));
}

void CheckBinding(const Authorizer& authorizer, const ObjectCache& cache, const auth::User& user,
                  const api::Key& key, Json& binding) {
  if (std::ranges::any_of(OverridePatches(binding), MayChangeRoleRef)) {
    const auto binds_any = [&](std::string_view resource) {
      return authorizer.Allows(user, OnRole("bind", {.resource = std::string(resource)}, key.ns));
    };
    if (binds_any(kClusterRoles) && binds_any(kRoles)) return;
    throw Forbidden(key, "overrides that can change roleRef need the verb bind on every role");
  }
  const api::Key role = RoleOf(key, binding);
  if (authorizer.Allows(user, OnRole("bind", role, key.ns))) return;
  RequireHeld(authorizer, user, key, GrantOfBinding(authorizer, cache, role, binding), "bind");
  if (!IsHubOnly(binding) && !IsBuiltInRole(role))
    api::Ensure(binding, {"metadata", "annotations", api::kNeedsRole}) = "true";
}

// Whoever chooses where a Cluster points is sent its credentials, and every Secret that selects it.
void CheckCluster(const api::Key& key, const Json* live, const Json& cluster) {
  const auto connection = [](const Json& object) {
    api::JsonObject spec = api::ObjectAt(object, {"spec"});
    spec.erase("paused");
    return spec;
  };
  if (!live || connection(*live) != connection(cluster))
    throw Forbidden(key, "only system:masters may add a Cluster or change how it is reached");
}

}  // namespace

void RefuseEscalation(const Authorizer& authorizer, const ObjectCache& cache, const auth::User& user,
                      const api::Key& key, const Json* live, Json& object) {
  if (user.IsMaster()) return;
  if (key.resource == api::kClusters) CheckCluster(key, live, object);
  if (IsBinding(key)) CheckBinding(authorizer, cache, user, key, object);
  if (IsRole(key) && !authorizer.Allows(user, OnRole("escalate", key, key.ns)))
    RequireHeld(authorizer, user, key, GrantOfRole(object), "escalate");
}

}  // namespace kubefed::registry
