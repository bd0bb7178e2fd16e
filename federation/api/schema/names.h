#pragma once

#include <string_view>

// Names that users see, or that stay in their members.
namespace kubefed::api {

inline constexpr std::string_view kFederationVersion = "federation/v1beta1";
inline constexpr std::string_view kSystemNamespace = "federation-system";
inline constexpr std::string_view kNameLabel = "kubernetes.io/metadata.name";

inline constexpr std::string_view kClusterSelector = "federation.alpha.kubernetes.io/cluster-selector";
inline constexpr std::string_view kHubOnly = "federation.kubernetes.io/hub-only";
inline constexpr std::string_view kAdopt = "federation.kubernetes.io/adopt";
inline constexpr std::string_view kSource = "federation.kubernetes.io/source";
inline constexpr std::string_view kOverrides = "federation.kubernetes.io/overrides";
inline constexpr std::string_view kConfirmRemovals = "federation.kubernetes.io/confirm-removals";
// On a Cluster: remove every copy from it.
inline constexpr std::string_view kLeaving = "federation.kubernetes.io/leaving";
// On a Cluster: "traffic" takes it out of DNS, and "true" moves its replicas too.
inline constexpr std::string_view kDraining = "federation.kubernetes.io/draining";
// On a Cluster: how long it may be away before its replicas run elsewhere.
inline constexpr std::string_view kFailoverAfter = "federation.kubernetes.io/failover-after";
inline constexpr std::string_view kRollout = "federation.kubernetes.io/rollout";
// The hub puts it on a binding whose author may grant only the hub's role of that name, not a member's own.
inline constexpr std::string_view kNeedsRole = "federation.kubernetes.io/needs-role";
inline constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

// The marks on a copy. The label's value is the federation's UID.
inline constexpr std::string_view kOwnerLabel = "federation.kubernetes.io/owner";
inline constexpr std::string_view kCopyAnnotation = "federation.kubernetes.io/copy";

// Values of Key::resource.
inline constexpr std::string_view kClusters = "clusters.federation";
inline constexpr std::string_view kNamespaces = "namespaces";
inline constexpr std::string_view kSecrets = "secrets";
inline constexpr std::string_view kDefinitions = "customresourcedefinitions.apiextensions.k8s.io";

}  // namespace kubefed::api
