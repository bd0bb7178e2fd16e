#include "federation/client/discovery.h"

#include <algorithm>

#include "federation/api/json/reflect.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

void AppendVersions(const api::Json& group, std::vector<std::string>& versions) {
  for (const api::Json& version : api::ArrayAt(group, {"versions"}))
    versions.emplace_back(api::StringAt(version, {"groupVersion"}));
}

bool HasVerb(const api::Json& resource, std::string_view verb) {
  return std::ranges::any_of(api::ArrayAt(resource, {"verbs"}),
                             [&](const api::Json& v) { return api::StringAt(v, {}) == verb; });
}

std::vector<ServedResource> ReadResources(const api::Json& list, const std::string& api_version) {
  const size_t slash = api_version.find('/');
  const std::string suffix = slash == std::string::npos ? "" : "." + api_version.substr(0, slash);
  std::vector<ServedResource> resources;
  for (const api::Json& resource : api::ArrayAt(list, {"resources"})) {
    const std::string plural(api::StringAt(resource, {"name"}));
    if (plural.contains('/')) continue;
    auto names = api::FromJson<std::vector<std::string>>(api::ArrayAt(resource, {"shortNames"}));
    names.insert(names.begin(), {plural, std::string(api::StringAt(resource, {"singularName"}))});
    resources.push_back({.api_version = api_version,
                         .resource = plural + suffix,
                         .kind = std::string(api::StringAt(resource, {"kind"})),
                         .names = std::move(names),
                         .namespaced = api::BoolAt(resource, {"namespaced"}),
                         .stored = HasVerb(resource, "list") && HasVerb(resource, "delete")});
  }
  return resources;
}

}  // namespace

base::Task<std::vector<std::string>> DiscoverVersions(Transport& transport) {
  const api::Json list = co_await Get(transport, "/apis");
  std::vector<std::string> versions = {"v1"};
  for (const api::Json& group : api::ArrayAt(list, {"groups"})) AppendVersions(group, versions);
  co_return versions;
}

base::Task<std::vector<ServedResource>> DiscoverResources(Transport& transport, std::string api_version) {
  const api::Json list = co_await Get(transport, VersionPath(api_version));
  co_return ReadResources(list, api_version);
}

base::Task<std::string> DiscoverVersionOf(Transport& transport, std::string resource) {
  const size_t dot = resource.find('.');
  if (dot == std::string::npos) co_return "v1";
  const api::Json group = co_await GetIfPresent(transport, "/apis/" + resource.substr(dot + 1));
  std::vector<std::string> versions;
  AppendVersions(group, versions);
  for (const std::string& version : versions) {
    const std::vector<ServedResource> served = co_await DiscoverResources(transport, version);
    if (std::ranges::count(served, resource, &ServedResource::resource) > 0) co_return version;
  }
  co_return "";
}

}  // namespace kubefed::client
