#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/cluster.h"
#include "federation/client/client.h"

// The hub's side of a membership: a Cluster and its credentials.
namespace kubefed::cli {

BOOST_DEFINE_ENUM_CLASS(Stage, kJoined, kEmptying, kStopped, kHandedOver)

// Kept in an annotation of the Cluster.
struct JoinRecord {
  std::string context;
  // Where the hub's account is in the member. Empty if the hub was given a credential instead.
  std::string account_namespace;
  // The flags that gave the hub another route than the context's. Joining again keeps what they set.
  std::vector<std::string> route_flags;
  Stage stage = Stage::kJoined;
  // It was paused before an unjoin began.
  bool was_paused = false;

  [[nodiscard]] static JoinRecord Of(const api::Cluster& cluster);
  void WriteTo(api::Json& cluster) const;
};
BOOST_DESCRIBE_STRUCT(JoinRecord, (), (context, account_namespace, route_flags, stage, was_paused))

[[nodiscard]] api::Json ClusterObject(std::string_view name);
[[nodiscard]] api::Json CredentialsObject(std::string_view secret_name);

// These two say what to do if the hub does not answer, or is none.
void RequireHub(client::Client& hub);
[[nodiscard]] std::vector<api::Cluster> ListMembers(client::Client& hub);
[[nodiscard]] api::Cluster GetMember(client::Client& hub, std::string_view name);
// The hub's way to the member.
[[nodiscard]] client::Endpoint StoredEndpoint(client::Client& hub, const api::Cluster& cluster);
// None once the condition is true. For Session::WaitFor.
[[nodiscard]] std::optional<std::string> WhyNot(const api::Cluster& cluster, std::string_view condition);

// The UID of kube-system, which tells a cluster from every other, whatever its address.
[[nodiscard]] std::string ClusterIdOf(client::Client& cluster);
// Throws if the cluster is a member under another name, or the name belongs to another cluster.
void CheckIdentity(const std::vector<api::Cluster>& members, std::string_view name,
                   std::string_view cluster_id);

}  // namespace kubefed::cli
