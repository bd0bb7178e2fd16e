// The rules for Services, their endpoints, Ingresses and network policies.
#include "federation/api/schema/names.h"
#include "sync/kinds/health_check.h"
#include "sync/kinds/kind_rules.h"
#include "sync/kinds/object_fields.h"
#include "sync/kinds/status_aggregation.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Ensure;
using api::Erase;
using api::Json;
using api::JsonObject;
using api::StringAt;

bool IsApiServerService(const Json& object) { return IsNamed(object, "default", "kubernetes"); }

bool IsDefaultServiceRange(const Json& object) { return NameOf(object) == "kubernetes"; }

// Hand-written ones, for a Service with no selector, are sent.
bool AreGeneratedEndpoints(const Json& object) {
  return IsApiServerService(object) ||
         LabelOf(object, "endpoints.kubernetes.io/managed-by") == "endpoint-controller" ||
         LabelOf(object, "endpointslice.kubernetes.io/managed-by").ends_with("-controller.k8s.io");
}

void StripService(Json& object) {
  if (StringAt(object, {"spec", "clusterIP"}) != "None") Erase(object, {"spec", "clusterIP"});
  if (!HasItem(ArrayAt(object, {"spec", "clusterIPs"}), "None")) Erase(object, {"spec", "clusterIPs"});
  if (api::IntAt(object, {"spec", "healthCheckNodePort"}) == 0)
    Erase(object, {"spec", "healthCheckNodePort"});
  for (Json& port : ItemsAt(object, {"spec", "ports"})) {
    if (api::IntAt(port, {"nodePort"}).value_or(0) == 0) Erase(port, {"nodePort"});
  }
}

void StripUnusedServiceFields(Json& object) {
  if (StringAt(object, {"spec", "sessionAffinity"}) != "ClientIP")
    Erase(object, {"spec", "sessionAffinityConfig"});
  if (StringAt(object, {"spec", "type"}) == "ExternalName") Erase(object, {"spec", "internalTrafficPolicy"});
}

void AssessService(const HealthCheck& check) {
  if (StringAt(check.copy, {"spec", "type"}) == "LoadBalancer" &&
      api::ArrayAt(check.status, {"loadBalancer", "ingress"}).empty()) {
    check.Set(Health::kProgressing, "its load balancer has no address");
  }
}

Json AggregateLoadBalancer(const StatusAggregation& all) {
  Json status = JsonObject();
  if (api::JsonArray addresses = UnionAt(all, {"loadBalancer", "ingress"}); !addresses.empty())
    Ensure(status, {"loadBalancer", "ingress"}) = std::move(addresses);
  return status;
}

}  // namespace

std::vector<KindRules> NetworkKinds() {
  return {
      {.resource = "services",
       .is_local = IsApiServerService,
       .strip = StripService,
       .strip_normalized = StripUnusedServiceFields,
       .assess_health = AssessService,
       .aggregate_status = AggregateLoadBalancer},
      // Many ingress controllers publish no address, so an Ingress need not have one.
      {.resource = "ingresses.networking.k8s.io",
       .assess_health = AlwaysHealthy,
       .aggregate_status = AggregateLoadBalancer},
      {.resource = "endpoints", .is_local = AreGeneratedEndpoints, .keeps_all_fields = true},
      {.resource = "endpointslices.discovery.k8s.io", .is_local = AreGeneratedEndpoints},
      {.resource = "networkpolicies.networking.k8s.io", .exclusive_field = "spec"},
      {.resource = "servicecidrs.networking.k8s.io", .is_local = IsDefaultServiceRange},
  };
}

}  // namespace kubefed::sync
