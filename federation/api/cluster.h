#pragma once

#include <string>
#include <vector>

#include "federation/api/json/reflect.h"

namespace kubefed::api {

struct ClusterCondition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  std::string last_probe_time;
  std::string last_transition_time;

  bool operator==(const ClusterCondition&) const = default;
};
BOOST_DESCRIBE_STRUCT(ClusterCondition, (),
                      (type, status, reason, message, last_probe_time, last_transition_time))

// The member answers and the hub's watches are alive.
inline constexpr std::string_view kReadyCondition = "Ready";
inline constexpr std::string_view kOfflineCondition = "Offline";
// False while the copies that a returning member would lose are too many to remove unconfirmed.
inline constexpr std::string_view kJoinedCondition = "Joined";
// True once the member's syncer has honoured spec.paused, and has no write under way.
inline constexpr std::string_view kPausedCondition = "Paused";

// On a leaving member: true once it holds no copy that may be removed.
inline constexpr std::string_view kEmptiedCondition = "Emptied";

// Keys of a member's credentials Secret: a token, or a client certificate and key.
inline constexpr std::string_view kCredentialToken = "token";
inline constexpr std::string_view kCredentialAuthority = "ca.crt";
inline constexpr std::string_view kCredentialCertificate = "tls.crt";
inline constexpr std::string_view kCredentialKey = "tls.key";
// It may hold a password, so it is not in the Cluster.
inline constexpr std::string_view kCredentialProxy = "proxy-url";

// What we read of a Cluster.
struct Cluster {
  std::string name;
  std::string uid;
  StringMap labels;
  StringMap annotations;
  std::string server;       // spec.serverAddressByClientCIDRs[0].serverAddress
  std::string secret_name;  // spec.secretRef.name, in federation-system
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  // The UID of the member's kube-system when it joined.
  std::string cluster_id;
  // The only namespaces in which the hub has rights. Empty: the whole cluster.
  std::vector<std::string> namespaces;
  bool paused = false;
  std::vector<ClusterCondition> conditions;
  // Of two hubs of one federation, the one with the higher epoch writes to the member. It is zero until a hub
  // is restored.
  int64_t epoch = 0;
  // The highest epoch of another hub that this hub has seen in the member.
  int64_t superseded_by = 0;

  [[nodiscard]] bool IsSuperseded() const { return superseded_by > epoch; }

  [[nodiscard]] const ClusterCondition* Condition(std::string_view type) const;
  [[nodiscard]] bool Is(std::string_view type) const;
};

[[nodiscard]] Cluster ReadCluster(const Json& object);

}  // namespace kubefed::api
