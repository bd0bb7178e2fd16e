#include "kubefed/membership/members.h"

#include <fmt/core.h>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/client/credentials.h"
#include "federation/client/paths.h"
#include "kubefed/cli/objects.h"
#include "kubefed/membership/system_namespace.h"

namespace kubefed::cli {

JoinRecord JoinRecord::Of(const api::Cluster& cluster) {
  const auto text = cluster.annotations.find(api::kJoinRecord);
  if (text == cluster.annotations.end()) return {};
  try {
    return api::FromJson<JoinRecord>(api::ParseJson(text->second));
  } catch (const api::StatusError&) {
    throw std::runtime_error(fmt::format("annotation {} of Cluster {} is damaged; remove it, and join again",
                                         api::kJoinRecord, cluster.name));
  }
}

void JoinRecord::WriteTo(api::Json& cluster) const {
  api::Ensure(cluster, {"metadata", "annotations", api::kJoinRecord}) = api::Serialize(api::ToJson(*this));
}

api::Json ClusterObject(std::string_view name) {
  return NewObject(api::kFederationVersion, "Cluster", "", name);
}

api::Json CredentialsObject(std::string_view secret_name) {
  return NewObject("v1", "Secret", api::kSystemNamespace, secret_name);
}

void RequireHub(client::Client& hub) {
  try {
    if (hub.Find(client::VersionPath(api::kFederationVersion))) return;
  } catch (const api::StatusError& error) {
    if (error.status.code != 0) throw;
    throw std::runtime_error(fmt::format(
        "the hub does not answer: {}; if it is stopped, `kubefed init NAME` starts it", error.what()));
  }
  throw std::runtime_error(
      fmt::format("{} is not a federation's hub; choose one with --context", hub.Target().server));
}

std::vector<api::Cluster> ListMembers(client::Client& hub) {
  RequireHub(hub);
  std::vector<api::Cluster> members;
  for (const api::Json& object : ListLike(hub, ClusterObject("")))
    members.push_back(api::ReadCluster(object));
  return members;
}

api::Cluster GetMember(client::Client& hub, std::string_view name) {
  return api::ReadCluster(hub.Get(PathOf(ClusterObject(name))));
}

client::Endpoint StoredEndpoint(client::Client& hub, const api::Cluster& cluster) {
  if (cluster.secret_name.empty()) throw api::BadRequest("the Cluster names no Secret");
  return client::EndpointOf(cluster, hub.Get(PathOf(CredentialsObject(cluster.secret_name))));
}

std::optional<std::string> WhyNot(const api::Cluster& cluster, std::string_view condition) {
  if (cluster.Is(condition)) return std::nullopt;
  const api::ClusterCondition* found = cluster.Condition(condition);
  if (found && !found->message.empty()) return found->message;
  return fmt::format("it is not {} yet", condition);
}

std::string ClusterIdOf(client::Client& cluster) {
  std::string uid(api::StringAt(cluster.Get(PathOf(NamespaceObject("kube-system"))), {"metadata", "uid"}));
  if (uid.empty()) throw std::runtime_error("it does not answer like a Kubernetes API server");
  return uid;
}

void CheckIdentity(const std::vector<api::Cluster>& members, std::string_view name,
                   std::string_view cluster_id) {
  for (const api::Cluster& member : members) {
    if (member.name != name && member.cluster_id == cluster_id)
      throw std::runtime_error(fmt::format("that cluster is already the member {}", member.name));
    if (member.name == name && !member.cluster_id.empty() && member.cluster_id != cluster_id)
      throw std::runtime_error(
          fmt::format("that is another cluster than the member {}, which is at {}", name, member.server));
  }
}

}  // namespace kubefed::cli
