#include "sync/connection/cluster_facts.h"

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"

namespace kubefed::sync {
namespace {

TEST(NodeSummary, AddsUpMixedUnitsAndOutvotesOddNodes) {
  NodeSummary summary;
  for (const api::Json& node : api::ParseYamlDocuments(R"(
metadata: {labels: {topology.kubernetes.io/region: east, topology.kubernetes.io/zone: east-b}}
status: {capacity: {cpu: 3900m, memory: 1048576Ki, pods: "110"}}
---
metadata: {labels: {failure-domain.beta.kubernetes.io/region: east, failure-domain.beta.kubernetes.io/zone: east-a}}
status: {capacity: {cpu: "4", memory: 1Gi, pods: 1k}}
---
metadata: {labels: {topology.kubernetes.io/region: away}}
status: {capacity: {cpu: nan, memory: "1048576e0", pods: 3parsecs}}
---
metadata: {name: bare}
)"))
    summary.Add(node);
  api::Json cluster;
  summary.WriteTo(cluster);
  EXPECT_EQ(cluster, api::ParseYaml("status: {nodes: 4, region: east, zones: [east-a, east-b], capacity: "
                                    "{cpu: 7900m, memory: 2049Mi, pods: '1110'}}"));

  NodeSummary().WriteTo(cluster);
  EXPECT_EQ(cluster, api::ParseYaml("status: {nodes: 0}"));
}

}  // namespace
}  // namespace kubefed::sync
