#include "federation/api/json/yaml.h"
#include "federation/api/schema/definition.h"
#include "federation/api/schema/schema.h"

namespace kubefed::api {
namespace {

struct BuiltInKind {
  std::string_view group;
  std::string_view version;
  std::string_view definition;
  std::string_view resource;  // As in aggregated discovery.
};

constexpr BuiltInKind kKubernetesKinds[] = {
#include "federation/api/schema/builtin_kinds.inc"
};

constexpr BuiltInKind kClusterKind = {"federation", "v1beta1", "", R"({
  "resource": "clusters", "singularResource": "cluster", "responseKind": {"kind": "Cluster"},
  "scope": "Cluster", "subresources": [{"subresource": "status"}]})"};

constexpr std::string_view kClusterSchema = R"(
type: object
description: A member of the federation. Its labels are what cluster selectors match.
properties:
  spec:
    type: object
    default: {}
    description: How to reach the member, and whether to.
    properties:
      serverAddressByClientCIDRs:
        type: array
        description: Addresses of the member's API server. The hub uses the first.
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: clientCIDR
        x-kubernetes-list-type: atomic
        items:
          type: object
          properties:
            clientCIDR: {type: string, description: The clients that the address is meant for.}
            serverAddress: {type: string, description: The API server's URL.}
      secretRef:
        type: object
        description: The Secret in federation-system that holds the member's credentials.
        properties:
          name: {type: string}
      tlsServerName: {type: string, description: The name to expect in the server's certificate.}
      insecureSkipTLSVerify: {type: boolean, description: Accept any server certificate.}
      clusterID: {type: string, description: The UID of the member's kube-system when it joined.}
      namespaces:
        type: array
        description: The only namespaces in which the hub has rights. Empty means the whole cluster.
        items: {type: string}
      paused: {type: boolean, description: "Write nothing to the member, and do not wait for it."}
  status:
    type: object
    default: {}
    description: What the hub last saw of the member.
    properties:
      conditions:
        type: array
        x-kubernetes-patch-strategy: merge
        x-kubernetes-patch-merge-key: type
        items:
          type: object
          properties:
            type: {type: string}
            status: {type: string}
            reason: {type: string}
            message: {type: string}
            lastProbeTime: {type: string, format: date-time}
            lastTransitionTime: {type: string, format: date-time}
      epoch:
        type: integer
        format: int64
        description: Set by a restore. Of two hubs, the one with the higher epoch writes to the member.
      supersededBy:
        type: integer
        format: int64
        description: The epoch of another hub that has taken the member over.
      version: {type: string, description: The member's Kubernetes version.}
      region: {type: string, description: The region of the member's nodes.}
      zones: {type: array, items: {type: string}, description: The zones of the member's nodes.}
      nodes: {type: integer, description: How many nodes the member has.}
      capacity:
        type: object
        description: The resources of the member's nodes, added up.
        additionalProperties: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.api.resource.Quantity"}
)";

Kind Load(const BuiltInKind& row) { return KindOfResource(row.group, row.version, ParseJson(row.resource)); }

std::vector<KindPtr> LoadAll() {
  std::vector<KindPtr> kinds;
  for (const BuiltInKind& row : kKubernetesKinds) {
    Kind kind = Load(row);
    kind.schema = std::make_shared<Schema>(std::string(row.definition));
    kinds.push_back(std::make_shared<Kind>(std::move(kind)));
  }
  Kind cluster = Load(kClusterKind);
  cluster.schema = InlineSchema(cluster, ParseYaml(kClusterSchema));
  kinds.push_back(std::make_shared<Kind>(std::move(cluster)));
  return kinds;
}

}  // namespace

const std::vector<KindPtr>& BuiltInKinds() {
  static const std::vector<KindPtr> kKinds = LoadAll();
  return kKinds;
}

}  // namespace kubefed::api
