#include "federation/server/discovery/discovery.h"

#include <algorithm>

#include "federation/api/json/reflect.h"
#include "federation/api/schema/definition.h"

namespace kubefed::server {
namespace {

using api::Json;
using api::JsonArray;
using api::JsonObject;
using api::Kind;

struct Version {
  std::string name;
  std::vector<const Kind*> kinds;
};

struct Group {
  std::string name;
  std::vector<Version> versions;  // The preferred one is first.
};

struct Subresource {
  std::string_view name;
  std::string_view group;
  std::string_view version;
  std::string_view kind;
};

// They are answered and not stored, so they have no schema.
const std::vector<Kind>& Reviews() {
  const auto review = [](const char* group, const char* name, const std::string& singular) {
    return Kind{.group = group,
                .version = "v1",
                .name = name,
                .plural = singular + "s",
                .singular = singular,
                .namespaced = false};
  };
  static const std::vector<Kind> kReviews = {
      review("authentication.k8s.io", "SelfSubjectReview", "selfsubjectreview"),
      review("authorization.k8s.io", "SelfSubjectAccessReview", "selfsubjectaccessreview"),
      review("authorization.k8s.io", "SelfSubjectRulesReview", "selfsubjectrulesreview"),
  };
  return kReviews;
}

template <typename Named>
Named& FindOrAdd(std::vector<Named>& list, const std::string& name) {
  const auto found =
      std::find_if(list.rbegin(), list.rend(), [&](const Named& one) { return one.name == name; });
  return found != list.rend() ? *found : list.emplace_back(Named{.name = name});
}

// In the order of `kinds`, which is how clients settle a name that two groups use.
std::vector<Group> Groups(const std::vector<api::KindPtr>& kinds) {
  std::vector<Group> groups;
  const auto add = [&](const Kind& kind) {
    FindOrAdd(FindOrAdd(groups, kind.group).versions, kind.version).kinds.push_back(&kind);
  };
  for (const api::KindPtr& kind : kinds) add(*kind);
  for (const Kind& kind : Reviews()) add(kind);
  for (Group& group : groups) std::ranges::sort(group.versions, api::VersionPrecedes, &Version::name);
  return groups;
}

JsonArray VerbsOf(const Kind& kind) {
  if (!kind.schema) return JsonArray(1, "create");
  JsonArray verbs = {"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"};
  if (kind.Resource() == "namespaces") verbs.erase(verbs.begin() + 2);
  return verbs;
}

JsonArray VerbsOf(const Subresource& part) {
  return part.name == "token" ? JsonArray(1, "create") : JsonArray{"get", "patch", "update"};
}

std::vector<Subresource> SubresourcesOf(const Kind& kind) {
  std::vector<Subresource> parts;
  if (kind.scale) parts.push_back({"scale", "autoscaling", "v1", "Scale"});
  if (kind.has_status) parts.push_back({"status", kind.group, kind.version, kind.name});
  if (kind.Resource() == "serviceaccounts")
    parts.push_back({"token", "authentication.k8s.io", "v1", "TokenRequest"});
  return parts;
}

JsonObject WithAliases(JsonObject resource, const Kind& kind) {
  if (!kind.short_names.empty()) resource["shortNames"] = api::ToJson(kind.short_names);
  if (!kind.categories.empty()) resource["categories"] = api::ToJson(kind.categories);
  return resource;
}

Json LegacyResources(const Version& version) {
  JsonArray resources;
  for (const Kind* kind : version.kinds) {
    resources.push_back(WithAliases({{"name", kind->plural},
                                     {"singularName", kind->singular},
                                     {"namespaced", kind->namespaced},
                                     {"kind", kind->name},
                                     {"verbs", VerbsOf(*kind)}},
                                    *kind));
    for (const Subresource& part : SubresourcesOf(*kind)) {
      JsonObject entry = {{"name", kind->plural + "/" + std::string(part.name)},
                          {"singularName", ""},
                          {"namespaced", kind->namespaced},
                          {"kind", part.kind},
                          {"verbs", VerbsOf(part)}};
      if (part.group != kind->group) entry.insert({{"group", part.group}, {"version", part.version}});
      resources.push_back(std::move(entry));
    }
  }
  return JsonObject{{"kind", "APIResourceList"},
                    {"apiVersion", "v1"},
                    {"groupVersion", version.kinds.front()->ApiVersion()},
                    {"resources", std::move(resources)}};
}

JsonObject LegacyGroup(const Group& group) {
  JsonArray versions;
  for (const Version& version : group.versions)
    versions.push_back(
        JsonObject{{"groupVersion", version.kinds.front()->ApiVersion()}, {"version", version.name}});
  return {{"name", group.name}, {"preferredVersion", versions.front()}, {"versions", versions}};
}

Json AggregatedResource(const Kind& kind) {
  const auto response = [](std::string_view group, std::string_view version, std::string_view name) {
    return JsonObject{{"group", group}, {"version", version}, {"kind", name}};
  };
  JsonArray parts;
  for (const Subresource& part : SubresourcesOf(kind)) {
    parts.push_back(JsonObject{{"subresource", part.name},
                               {"responseKind", response(part.group, part.version, part.kind)},
                               {"verbs", VerbsOf(part)}});
  }
  return WithAliases({{"resource", kind.plural},
                      {"singularResource", kind.singular},
                      {"responseKind", response(kind.group, kind.version, kind.name)},
                      {"scope", kind.namespaced ? "Namespaced" : "Cluster"},
                      {"verbs", VerbsOf(kind)},
                      {"subresources", std::move(parts)}},
                     kind);
}

}  // namespace

std::optional<Json> LegacyDiscovery(const std::vector<api::KindPtr>& kinds, std::string_view path) {
  if (path == "/api")
    return JsonObject{{"kind", "APIVersions"},
                      {"versions", JsonArray(1, "v1")},
                      {"serverAddressByClientCIDRs", JsonArray()}};
  JsonArray listed;
  for (const Group& group : Groups(kinds)) {
    const std::string prefix = group.name.empty() ? "/api" : "/apis/" + group.name;
    if (path == "/apis" && !group.name.empty()) listed.push_back(LegacyGroup(group));
    if (path == prefix) {
      JsonObject reply = LegacyGroup(group);
      reply.insert({{"kind", "APIGroup"}, {"apiVersion", "v1"}});
      return reply;
    }
    for (const Version& version : group.versions) {
      if (path == prefix + "/" + version.name) return LegacyResources(version);
    }
  }
  if (path != "/apis") return std::nullopt;
  return JsonObject{{"kind", "APIGroupList"}, {"apiVersion", "v1"}, {"groups", std::move(listed)}};
}

Json AggregatedDiscovery(const std::vector<api::KindPtr>& kinds, std::string_view path) {
  JsonArray items;
  for (const Group& group : Groups(kinds)) {
    if (group.name.empty() != (path == "/api")) continue;
    JsonArray versions;
    for (const Version& version : group.versions) {
      JsonArray resources;
      for (const Kind* kind : version.kinds) resources.push_back(AggregatedResource(*kind));
      versions.push_back(JsonObject{
          {"version", version.name}, {"freshness", "Current"}, {"resources", std::move(resources)}});
    }
    items.push_back(
        JsonObject{{"metadata", JsonObject{{"name", group.name}}}, {"versions", std::move(versions)}});
  }
  return JsonObject{{"kind", "APIGroupDiscoveryList"},
                    {"apiVersion", "apidiscovery.k8s.io/v2"},
                    {"metadata", JsonObject()},
                    {"items", std::move(items)}};
}

}  // namespace kubefed::server
