#include "federation/registry/rules/resources.h"

#include <fmt/core.h>

#include "federation/auth/built_in_roles.h"

namespace kubefed::registry {
namespace {

std::string Named(const api::Key& key) {
  return key.name.empty() ? key.resource : fmt::format(R"({} "{}")", key.resource, key.name);
}

api::StatusError FailureOf(const api::Key& key, int code, std::string reason, std::string message) {
  return api::StatusError({.code = code,
                           .reason = std::move(reason),
                           .message = std::move(message),
                           .group = std::string(GroupOf(key.resource)),
                           .kind = std::string(PluralOf(key.resource)),
                           .name = key.name});
}

}  // namespace

std::string StoredResource(const api::Kind& kind) {
  return kind.group == "events.k8s.io" && kind.plural == kEvents ? kind.plural : kind.Resource();
}

std::string_view PluralOf(std::string_view resource) { return resource.substr(0, resource.find('.')); }

std::string_view GroupOf(std::string_view resource) {
  const size_t dot = resource.find('.');
  return dot == std::string_view::npos ? "" : resource.substr(dot + 1);
}

bool IsRole(const api::Key& key) { return IsOneOf(key.resource, {kRoles, kClusterRoles}); }

bool IsBinding(const api::Key& key) { return IsOneOf(key.resource, {kRoleBindings, kClusterRoleBindings}); }

bool IsBuiltInRole(const api::Key& key) {
  return key.resource == kClusterRoles && auth::BuiltInRoles().contains(key.name);
}

bool IsPermanent(const api::Key& key) {
  return IsBuiltInRole(key) ||
         (key.resource == api::kNamespaces && std::ranges::count(kSystemNamespaces, key.name) > 0);
}

bool IsContainer(const api::Key& key) { return IsOneOf(key.resource, {api::kNamespaces, api::kDefinitions}); }

bool MayHaveCopies(const api::Key& key) {
  return key.ns != api::kSystemNamespace &&
         !IsOneOf(key.resource, {kEvents, "leases.coordination.k8s.io", api::kClusters});
}

bool IsMemberCredential(const api::Key& key) {
  return key.resource == api::kSecrets && key.ns == api::kSystemNamespace;
}

bool IsHelmRecord(const api::Key& key) {
  return key.name.starts_with(kHelmRecordPrefix) && IsOneOf(key.resource, {api::kSecrets, "configmaps"});
}

bool IsHubOnly(const api::Json& object) {
  return api::StringAt(object, {"metadata", "annotations", api::kHubOnly}) == "true";
}

api::StatusError NotFound(const api::Key& key) {
  return FailureOf(key, 404, "NotFound", Named(key) + " not found");
}

api::StatusError AlreadyExists(const api::Key& key) {
  return FailureOf(key, 409, "AlreadyExists", Named(key) + " already exists");
}

api::StatusError Conflict(const api::Key& key, std::string_view why) {
  return FailureOf(key, 409, "Conflict",
                   fmt::format("Operation cannot be fulfilled on {}: {}", Named(key), why));
}

api::StatusError Forbidden(const api::Key& key, std::string_view why) {
  return FailureOf(key, 403, "Forbidden", fmt::format("{} is forbidden: {}", Named(key), why));
}

}  // namespace kubefed::registry
