#include "sync/reconciler/dependants.h"

#include <algorithm>
#include <set>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"
#include "sync/reconciler/observed_copy.h"

namespace kubefed::sync {
namespace {

// One step up from a claim.
struct Ancestor {
  api::Key claim;
  api::Json reference;
};

void AddOwners(const api::Key& claim, const api::Json& object, std::vector<Ancestor>& ancestors) {
  for (const api::Json& owner : api::ArrayAt(object, {"metadata", "ownerReferences"}))
    ancestors.push_back({claim, owner});
}

// Null if it is gone.
base::Task<api::Json> ReadOwner(client::Transport& transport, const Ancestor& ancestor) {
  const std::string version(api::StringAt(ancestor.reference, {"apiVersion"}));
  const std::vector<client::ServedResource> served = co_await client::DiscoverResources(transport, version);
  const auto found =
      std::ranges::find(served, api::StringAt(ancestor.reference, {"kind"}), &client::ServedResource::kind);
  if (found == served.end()) co_return nullptr;
  const api::Key key{.resource = found->resource,
                     .ns = found->namespaced ? ancestor.claim.ns : "",
                     .name = std::string(api::StringAt(ancestor.reference, {"name"}))};
  co_return co_await client::GetIfPresent(transport, client::PathOf(version, key));
}

base::Task<client::Contents> FindInstance(client::Transport& transport, std::string name,
                                          client::Disposable disposable) {
  using enum client::Contents::State;
  const std::string version = co_await client::DiscoverVersionOf(transport, name);
  if (version.empty()) {
    const api::Json definition = co_await client::Get(
        transport, client::PathOf("apiextensions.k8s.io/v1",
                                  {.resource = std::string(api::kDefinitions), .name = name}));
    const auto is_served = [](const api::Json& each) { return api::BoolAt(each, {"served"}); };
    const auto is_refused = [](const api::Json& condition) {
      return api::StringAt(condition, {"type"}) == "NamesAccepted" &&
             api::StringAt(condition, {"status"}) == "False";
    };
    // Discovery lags behind a new definition. But one that will never be served can never be searched.
    const bool coming = std::ranges::any_of(api::ArrayAt(definition, {"spec", "versions"}), is_served) &&
                        std::ranges::none_of(api::ArrayAt(definition, {"status", "conditions"}), is_refused);
    co_return client::Contents{coming ? kUnknown : kOccupied,
                               "it could not be listed whole: no version of it is served"};
  }
  std::optional<std::string> occupant;
  const auto may_go = [&](const api::Json& object) {
    const api::Key key = KeyOf(name, object);
    if (!disposable(key, object)) occupant = "the member has an object of that kind, " + key.name;
    return !occupant;
  };
  const api::Key collection{.resource = name};
  co_await client::List(transport, client::PathOf(version, collection), client::kAcceptMetadataList, may_go);
  co_return occupant ? client::Contents{kOccupied, *occupant} : client::Contents();
}

}  // namespace

base::Task<client::Contents> SearchDefinition(client::Transport& transport, std::string name,
                                              client::Disposable disposable) {
  return client::UnlessIncomplete(FindInstance(transport, std::move(name), std::move(disposable)));
}

base::Task<std::optional<std::string>> FindDependantClaim(client::Transport& transport, std::string ns,
                                                          std::string uid) {
  std::vector<api::Key> collections = {{.resource = "persistentvolumeclaims", .ns = ns}};
  // Only a cluster-scoped object can own another.
  if (ns.empty()) collections.push_back({.resource = "persistentvolumes"});
  std::vector<Ancestor> ancestors;
  for (const api::Key& collection : collections) {
    const auto add = [&](const api::Json& claim) {
      AddOwners(KeyOf(collection.resource, claim), claim, ancestors);
      return true;
    };
    co_await client::List(transport, client::PathOf("v1", collection), client::kAcceptMetadataList, add);
  }

  std::set<std::string, std::less<>> visited;
  for (size_t i = 0; i < ancestors.size(); ++i) {
    const Ancestor ancestor = ancestors[i];
    const std::string_view owner_uid = api::StringAt(ancestor.reference, {"uid"});
    if (owner_uid == uid) co_return ancestor.claim.name;
    if (!visited.emplace(owner_uid).second) continue;
    const api::Json owner = co_await ReadOwner(transport, ancestor);
    AddOwners(ancestor.claim, owner, ancestors);
  }
  co_return std::nullopt;
}

}  // namespace kubefed::sync
