#include "federation/api/cluster.h"

#include <algorithm>

namespace kubefed::api {

const ClusterCondition* Cluster::Condition(std::string_view type) const {
  const auto found = std::ranges::find(conditions, type, &ClusterCondition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool Cluster::Is(std::string_view type) const {
  const ClusterCondition* condition = Condition(type);
  return condition && condition->status == "True";
}

Cluster ReadCluster(const Json& object) {
  const JsonArray& addresses = ArrayAt(object, {"spec", "serverAddressByClientCIDRs"});
  return {
      .name = std::string(StringAt(object, {"metadata", "name"})),
      .uid = std::string(StringAt(object, {"metadata", "uid"})),
      .labels = StringMapAt(object, {"metadata", "labels"}),
      .annotations = StringMapAt(object, {"metadata", "annotations"}),
      .server = std::string(addresses.empty() ? "" : StringAt(addresses.front(), {"serverAddress"})),
      .secret_name = std::string(StringAt(object, {"spec", "secretRef", "name"})),
      .tls_server_name = std::string(StringAt(object, {"spec", "tlsServerName"})),
      .insecure_skip_tls_verify = BoolAt(object, {"spec", "insecureSkipTLSVerify"}),
      .cluster_id = std::string(StringAt(object, {"spec", "clusterID"})),
      .namespaces = FromJson<std::vector<std::string>>(ArrayAt(object, {"spec", "namespaces"})),
      .paused = BoolAt(object, {"spec", "paused"}),
      .conditions = FromJson<std::vector<ClusterCondition>>(ArrayAt(object, {"status", "conditions"})),
      .epoch = IntAt(object, {"status", "epoch"}).value_or(0),
      .superseded_by = IntAt(object, {"status", "supersededBy"}).value_or(0),
  };
}

}  // namespace kubefed::api
