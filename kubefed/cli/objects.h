#pragma once

#include <string>
#include <vector>

#include "federation/client/client.h"
#include "kubefed/cli/session.h"

// The few objects that commands make themselves. Their kinds' plurals all just add an "s".
namespace kubefed::cli {

inline constexpr std::string_view kRbacGroup = "rbac.authorization.k8s.io";
inline constexpr std::string_view kRbacVersion = "rbac.authorization.k8s.io/v1";

[[nodiscard]] api::Json NewObject(std::string_view api_version, std::string_view kind, std::string_view ns,
                                  std::string_view name);
// A RoleBinding, or with no namespace a ClusterRoleBinding.
[[nodiscard]] api::Json NewBinding(std::string_view ns, std::string_view name, std::string_view role_kind,
                                   std::string_view role, const api::Json& subject);
[[nodiscard]] std::string NameOf(const api::Json& object);
// "ServiceAccount federation-system/name".
[[nodiscard]] std::string TitleOf(const api::Json& object);
[[nodiscard]] std::string PathOf(const api::Json& object);
[[nodiscard]] std::string CollectionOf(const api::Json& object);

// The objects of the same kind and namespace as `like` that match. They have their apiVersion and kind.
[[nodiscard]] std::vector<api::Json> ListLike(client::Client& client, const api::Json& like,
                                              std::string_view selector = {});
// Creates the object, or replaces all of it.
void Put(client::Client& client, api::Json object);
// Deletes this very object, as it was read, and not a later one of its name.
void DeleteExactly(client::Client& client, const api::Json& object);
void WaitUntilGone(Session& session, client::Client& client, const std::vector<api::Json>& objects);

struct Right {
  std::string verb;
  std::string group;
  std::string resource;
  std::string namespace_;
  std::string subresource;
};
BOOST_DESCRIBE_STRUCT(Right, (), (verb, group, resource, namespace_, subresource))

[[nodiscard]] bool May(client::Client& client, const Right& right);
// Throws, naming all that is missing, unless we may use each verb on each object's kind in its namespace.
void RequireRights(client::Client& client, const std::vector<std::string>& verbs,
                   const std::vector<api::Json>& objects);

}  // namespace kubefed::cli
