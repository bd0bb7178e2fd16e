#include "federation/client/contents/contents.h"

#include <algorithm>
#include <set>

#include "federation/client/call.h"
#include "federation/client/contents/generated_objects.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

// "apps/Deployment": an owner reference may name any version.
std::string GroupKind(std::string_view api_version, std::string_view kind) {
  return std::string(api_version.substr(0, api_version.find('/') + 1)).append(kind);
}

// Such owners are either gone, or in the namespace and judged for themselves.
bool HasOnlyOwnersOfKinds(const api::Json& object, const std::set<std::string>& kinds) {
  const api::JsonArray& owners = api::ArrayAt(object, {"metadata", "ownerReferences"});
  return !owners.empty() && std::ranges::all_of(owners, [&](const api::Json& owner) {
    return kinds.contains(GroupKind(api::StringAt(owner, {"apiVersion"}), api::StringAt(owner, {"kind"})));
  });
}

base::Task<Contents> FindOccupant(Transport& transport, std::string ns, Disposable disposable) {
  std::vector<ServedResource> resources;
  std::set<std::string> kinds;
  const std::vector<std::string> versions = co_await DiscoverVersions(transport);
  for (const std::string& version : versions) {
    // The metrics APIs store nothing, and are the ones that are most often down.
    if (version.starts_with("metrics.k8s.io/") || version.contains(".metrics.k8s.io/")) continue;
    const std::vector<ServedResource> served = co_await DiscoverResources(transport, version);
    for (const ServedResource& resource : served) {
      const bool events = resource.resource == "events" || resource.resource == "events.events.k8s.io";
      if (resource.namespaced && resource.stored && !events &&
          kinds.insert(GroupKind(version, resource.kind)).second) {
        resources.push_back(resource);
      }
    }
  }

  const bool on_openshift =
      !(co_await GetIfPresent(transport, PathOf("v1", {"configmaps", ns, std::string(kOpenShiftConfigMap)})))
           .is_null();
  std::optional<std::string> occupant;
  for (const ServedResource& resource : resources) {
    const api::Key collection{.resource = resource.resource, .ns = ns};
    const auto may_go = [&](const api::Json& object) {
      api::Key key = collection;
      key.name = api::StringAt(object, {"metadata", "name"});
      const bool dependant = key.resource != "persistentvolumeclaims" && HasOnlyOwnersOfKinds(object, kinds);
      if (!IsGeneratedForEveryNamespace(key, object, on_openshift) && !dependant &&
          !disposable(key, object)) {
        occupant = "it holds " + key.resource + "/" + key.name;
      }
      return !occupant;
    };
    co_await List(transport, PathOf(resource.api_version, collection), kAcceptMetadataList, may_go);
    if (occupant) co_return Contents{Contents::State::kOccupied, *occupant};
  }
  co_return Contents();
}

}  // namespace

base::Task<Contents> SearchNamespace(Transport& transport, std::string ns, Disposable disposable) {
  return UnlessIncomplete(FindOccupant(transport, std::move(ns), std::move(disposable)));
}

base::Task<Contents> UnlessIncomplete(base::Task<Contents> search) {
  try {
    co_return co_await search;
  } catch (const api::StatusError& error) {
    if (IsOutage(error.status)) throw;
    co_return Contents{Contents::State::kUnknown,
                       "it could not be listed whole: " + WithoutConnectionDetails(error.status)};
  }
}

}  // namespace kubefed::client
