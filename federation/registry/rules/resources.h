#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <string_view>

#include "federation/api/json/status.h"
#include "federation/api/schema/kind.h"
#include "federation/api/schema/names.h"

// Facts about keys, and the errors that name one.
namespace kubefed::registry {

inline constexpr std::string_view kEvents = "events";
inline constexpr std::string_view kAutoscalers = "horizontalpodautoscalers.autoscaling";
inline constexpr std::string_view kRoles = "roles.rbac.authorization.k8s.io";
inline constexpr std::string_view kClusterRoles = "clusterroles.rbac.authorization.k8s.io";
inline constexpr std::string_view kRoleBindings = "rolebindings.rbac.authorization.k8s.io";
inline constexpr std::string_view kClusterRoleBindings = "clusterrolebindings.rbac.authorization.k8s.io";

inline constexpr auto kSystemNamespaces = std::to_array<std::string_view>(
    {"default", "kube-system", "kube-public", "kube-node-lease", api::kSystemNamespace});

[[nodiscard]] inline bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The Key::resource of a kind's objects. Both Event groups show the same objects.
[[nodiscard]] std::string StoredResource(const api::Kind& kind);
[[nodiscard]] std::string_view PluralOf(std::string_view resource);
[[nodiscard]] std::string_view GroupOf(std::string_view resource);

[[nodiscard]] bool IsRole(const api::Key& key);
[[nodiscard]] bool IsBinding(const api::Key& key);
[[nodiscard]] bool IsBuiltInRole(const api::Key& key);
// A system Namespace or a built-in role.
[[nodiscard]] bool IsPermanent(const api::Key& key);
// A Namespace or a CustomResourceDefinition: it is emptied before it goes.
[[nodiscard]] bool IsContainer(const api::Key& key);
// False for what no member ever gets, which therefore needs no tombstone and no selector.
[[nodiscard]] bool MayHaveCopies(const api::Key& key);
[[nodiscard]] bool IsMemberCredential(const api::Key& key);
// Helm keeps each revision of a release in a Secret or ConfigMap whose name is this, the release's name, ".v"
// and a number.
inline constexpr std::string_view kHelmRecordPrefix = "sh.helm.release.v1.";
[[nodiscard]] bool IsHelmRecord(const api::Key& key);
[[nodiscard]] bool IsHubOnly(const api::Json& object);

[[nodiscard]] api::StatusError NotFound(const api::Key& key);
[[nodiscard]] api::StatusError AlreadyExists(const api::Key& key);
[[nodiscard]] api::StatusError Conflict(const api::Key& key, std::string_view why);
[[nodiscard]] api::StatusError Forbidden(const api::Key& key, std::string_view why);

}  // namespace kubefed::registry
