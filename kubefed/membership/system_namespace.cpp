#include "kubefed/membership/system_namespace.h"

#include "federation/client/contents/contents.h"
#include "kubefed/cli/objects.h"

namespace kubefed::cli {
namespace {

const Label kMadeByUs{"app.kubernetes.io/managed-by", "kubefed"};

bool IsTerminating(const api::Json& ns) {
  return api::Find(ns, {"metadata", "deletionTimestamp"}) != nullptr;
}

// Before Kubernetes 1.24 every account was given one.
bool IsGeneratedToken(const api::Json& object) {
  const auto account =
      api::StringAt(object, {"metadata", "annotations", "kubernetes.io/service-account.name"});
  return (account == "default" || account.starts_with("kubefed-")) &&
         NameOf(object).starts_with(std::string(account) + "-token-");
}

// A namespace without even a default account has nothing left for its controller to remove, and a control
// plane that runs no controllers would never finish it.
void FinishDeletion(Session& session, client::Client& cluster, const api::Json& ns) {
  const bool bare = !cluster.Find(PathOf(NewObject("v1", "ServiceAccount", NameOf(ns), "default")));
  auto present = cluster.Find(PathOf(ns));
  if (bare && present && IsTerminating(*present) && !WhyKeepNamespace(session, cluster, *present, {})) {
    auto finalizers = api::FromJson<std::vector<std::string>>(api::ArrayAt(*present, {"spec", "finalizers"}));
    std::erase(finalizers, "kubernetes");
    api::Ensure(*present, {"spec", "finalizers"}) = api::ToJson(finalizers);
    // If a controller got there first, the wait sees that.
    cluster.Send({.method = "PUT", .target = PathOf(ns) + "/finalize", .body = api::Serialize(*present)});
  }
  WaitUntilGone(session, cluster, {ns});
}

}  // namespace

Option SystemNamespaceFlag(std::string& name) {
  return {"--federation-system-namespace", &name,
          "kubefed's namespace in that cluster (default federation-system)"};
}

api::Json NamespaceObject(std::string_view name) { return NewObject("v1", "Namespace", "", name); }

void EnsureNamespace(Session& session, client::Client& cluster, const std::string& name) {
  api::Json ns = NamespaceObject(name);
  const auto present = cluster.Find(PathOf(ns));
  if (present && !IsTerminating(*present)) return session.progress.Done("it exists");
  if (present) FinishDeletion(session, cluster, *present);
  api::Ensure(ns, {"metadata", "labels", kMadeByUs.key}) = kMadeByUs.value;
  cluster.Create(CollectionOf(ns), ns);
}

bool Label::IsOn(const api::Json& object) const {
  return !value.empty() && api::StringAt(object, {"metadata", "labels", key}) == value;
}

std::optional<std::string> WhyKeepNamespace(Session& session, client::Client& cluster, const api::Json& ns,
                                            const Label& ours) {
  if (!kMadeByUs.IsOn(ns)) return "kubefed did not make it";
  const auto disposable = [&](const api::Key& key, const api::Json& object) {
    return ours.IsOn(object) || (key.resource == "secrets" && IsGeneratedToken(object));
  };
  const client::Contents contents =
      session.loop.Run(client::SearchNamespace(cluster.Connection(), NameOf(ns), disposable));
  if (contents.state == client::Contents::State::kDisposable) return std::nullopt;
  return contents.reason;
}

void RemoveNamespaceIfUnused(Session& session, client::Client& cluster, const std::string& name,
                             const Label& ours) {
  const auto ns = cluster.Find(PathOf(NamespaceObject(name)));
  if (!ns) return session.progress.Done("it is gone");
  if (const auto reason = WhyKeepNamespace(session, cluster, *ns, ours))
    return session.progress.Done("kept, because " + *reason);
  DeleteExactly(cluster, *ns);
  FinishDeletion(session, cluster, *ns);
  session.progress.Done();
}

}  // namespace kubefed::cli
