#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "federation/api/json/reflect.h"
#include "federation/auth/user.h"

namespace kubefed::auth {

inline constexpr std::string_view kRbacGroup = "rbac.authorization.k8s.io";

// Something that a user wants to do: to a resource, or else to a path.
struct Action {
  std::string_view verb;
  std::string_view group;
  std::string_view resource;
  std::string_view subresource;
  std::string_view ns;  // Empty: cluster-wide.
  std::string_view name;
  std::string_view path;
};

struct Rule {
  std::vector<std::string> verbs;
  std::vector<std::string> api_groups;
  std::vector<std::string> resources;
  std::vector<std::string> resource_names;
  std::vector<std::string> non_resource_urls;

  [[nodiscard]] bool Allows(const Action& action) const;
};

[[nodiscard]] std::vector<Rule> ReadRules(const api::JsonArray& rules);
[[nodiscard]] api::Json RuleToJson(const Rule& rule);

// The first thing that `wanted` grants and `held` does not, in words. Empty if there is none.
// Throws if `wanted` grants too many things to compare.
[[nodiscard]] std::string FirstNotHeld(std::span<const Rule* const> held, std::span<const Rule> wanted);

// As in `create resource "secrets" in API group ""`.
[[nodiscard]] std::string Describe(const Action& action);

struct Subject {
  std::string kind;
  std::string name;
  std::string namespace_;
};
BOOST_DESCRIBE_STRUCT(Subject, (), (kind, name, namespace_))

// Whether a binding in `binding_ns` with this subject is about the user.
[[nodiscard]] bool IsSubject(const User& user, const Subject& subject, std::string_view binding_ns);

}  // namespace kubefed::auth
