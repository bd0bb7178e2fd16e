#pragma once

#include <map>
#include <string>
#include <vector>

#include "federation/auth/rbac.h"
#include "federation/registry/object_cache.h"

namespace kubefed::registry {

// The role that the binding at `key` names.
[[nodiscard]] api::Key RoleOf(const api::Key& key, const api::Json& binding);

// The use of a verb on the object or collection. It refers to `key`.
[[nodiscard]] auth::Action ActionOn(std::string_view verb, const api::Key& key);

// Who may do what on the hub: RBAC over the hub-only bindings.
class Authorizer {
 public:
  // Follows the roles and bindings in a cache that is not open yet.
  explicit Authorizer(ObjectCache& cache);

  [[nodiscard]] bool Allows(const auth::User& user, const auth::Action& action) const;
  // Throws a 403 unless it is allowed.
  void Require(const auth::User& user, const auth::Action& action) const;
  // What the user holds in the namespace, or with none, cluster-wide. Valid until the next commit.
  [[nodiscard]] std::vector<const auth::Rule*> RulesOf(const auth::User& user, std::string_view ns) const;
  // What a hub-only binding to the role grants. Valid until the next commit.
  [[nodiscard]] std::vector<const auth::Rule*> RulesOf(const api::Key& role) const;

 private:
  struct Binding {
    api::Key role;
    std::vector<auth::Subject> subjects;
  };

  void OnRoleChanged(const Change& change);
  void OnBindingChanged(const Change& change);

  std::map<api::Key, std::vector<auth::Rule>> roles_;
  // Hub-only ClusterRoles, with the built-in roles that they extend.
  std::map<api::Key, std::vector<std::string_view>> extensions_;
  // By namespace, which is empty for ClusterRoleBindings, and then by name.
  std::map<std::string, std::map<std::string, Binding>, std::less<>> bindings_;
  Subscription subscription_;
};

}  // namespace kubefed::registry
