#include "federation/client/contents.h"

#include <algorithm>
#include <set>

#include "federation/client/call.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

// "apps/Deployment": an owner reference may name any version.
std::string GroupKind(std::string_view api_version, std::string_view kind) {
  return std::string(api_version.substr(0, api_version.find('/') + 1)).append(kind);
}

bool IsGivenToEveryNamespace(const api::Key& key) {
  return (key.resource == "serviceaccounts" && key.name == "default") ||
         (key.resource == "configmaps" && key.name == "kube-root-ca.crt");
}

// Such owners are either gone, or in the namespace and judged for themselves.
bool HasOnlyOwnersOfKinds(const api::Json& object, const std::set<std::string>& kinds) {
  const api::JsonArray& owners = api::ArrayAt(object, {"metadata", "ownerReferences"});
  return !owners.empty() && std::ranges::all_of(owners, [&](const api::Json& owner) {
    return kinds.contains(GroupKind(api::StringAt(owner, {"apiVersion"}), api::StringAt(owner, {"kind"})));
  });
}

base::Task<std::optional<std::string>> FindOccupant(Transport& transport, std::string ns,
                                                    Disposable disposable) {
  std::vector<ServedResource> resources;
  std::set<std::string> kinds;
  const std::vector<std::string> versions = co_await DiscoverVersions(transport);
  for (const std::string& version : versions) {
    const std::vector<ServedResource> served = co_await DiscoverResources(transport, version);
    for (const ServedResource& resource : served) {
      const bool events = resource.resource == "events" || resource.resource == "events.events.k8s.io";
      if (resource.namespaced && resource.stored && !events &&
          kinds.insert(GroupKind(version, resource.kind)).second) {
        resources.push_back(resource);
      }
    }
  }

  std::optional<std::string> occupant;
  for (const ServedResource& resource : resources) {
    const api::Key collection{.resource = resource.resource, .ns = ns};
    const auto may_go = [&](const api::Json& object) {
      api::Key key = collection;
      key.name = api::StringAt(object, {"metadata", "name"});
      const bool dependant = key.resource != "persistentvolumeclaims" && HasOnlyOwnersOfKinds(object, kinds);
      if (!IsGivenToEveryNamespace(key) && !dependant && !disposable(key, object)) {
        occupant = "it holds " + key.resource + "/" + key.name;
      }
      return !occupant;
    };
    co_await List(transport, PathOf(resource.api_version, collection), kAcceptMetadataList, may_go);
    if (occupant) break;
  }
  co_return occupant;
}

}  // namespace

base::Task<std::optional<std::string>> WhyNamespaceMustStay(Transport& transport, std::string ns,
                                                            Disposable disposable) {
  return UnlessListedWhole(FindOccupant(transport, std::move(ns), std::move(disposable)));
}

base::Task<std::optional<std::string>> UnlessListedWhole(base::Task<std::optional<std::string>> search) {
  try {
    co_return co_await search;
  } catch (const api::StatusError& error) {
    if (IsOutage(error.status)) throw;
    co_return std::string(kNotListedWhole) + error.status.message;
  }
}

}  // namespace kubefed::client
