// The rules for Pods, what runs them, and what scales or protects them.
#include <algorithm>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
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

constexpr std::string_view kControllerRevisions = "controllerrevisions.apps";

void StripWorkload(Json& object) {
  EraseAnnotations(object, {"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
                            "deprecated.daemonset.template.generation"});
  for (const std::string_view strategy : {"strategy", "updateStrategy"}) {
    if (api::ObjectAt(object, {"spec", strategy, "rollingUpdate"}).empty())
      Erase(object, {"spec", strategy, "rollingUpdate"});
  }
}

void StripNormalizedStatefulSet(Json& object) {
  // One Pod at a time is also what a member does with the feature gate off.
  const api::JsonPath strategy = {"spec", "updateStrategy", "rollingUpdate", "maxUnavailable"};
  if (api::IntAt(object, strategy) == 1) Erase(object, strategy);
  for (Json& claim : ItemsAt(object, {"spec", "volumeClaimTemplates"})) Erase(claim, {"status"});
}

void StripPod(Json& object) { Erase(object, {"spec", "ephemeralContainers"}); }

// A digest of the part of a Pod's spec that cannot be edited.
std::string NotePodSpec(const Json& object) {
  Json spec = api::ObjectAt(object, {"spec"});
  for (const std::string_view list : {"containers", "initContainers"}) {
    for (Json& container : ItemsAt(spec, {list})) Erase(container, {"image"});
  }
  for (const std::string_view field : {"tolerations", "activeDeadlineSeconds"}) Erase(spec, {field});
  return base::EncodeHex(base::Sha256(api::Serialize(spec)).substr(0, 8));
}

void CopyImages(const Json& from, Json& to, std::string_view list) {
  for (Json& container : ItemsAt(to, {list})) {
    for (const Json& wanted : ArrayAt(from, {list})) {
      if (StringAt(wanted, {"name"}) == StringAt(container, {"name"}))
        api::Ensure(container, {"image"}) = StringAt(wanted, {"image"});
    }
  }
}

// Admission may have rewritten fields that are immutable since. If the user edited one, the member must
// refuse.
void RetainPodSpec(Json& desired, const Json& live) {
  if (SentNoteOf(desired) != SentNoteOf(live)) return;
  Json& wanted = api::Ensure(desired, {"spec"});
  Json spec = api::ObjectAt(live, {"spec"});
  Erase(spec, {"ephemeralContainers"});
  CopyImages(wanted, spec, "containers");
  CopyImages(wanted, spec, "initContainers");
  if (const Json* deadline = api::Find(wanted, {"activeDeadlineSeconds"}))
    api::Ensure(spec, {"activeDeadlineSeconds"}) = *deadline;
  api::JsonArray tolerations = ArrayAt(spec, {"tolerations"});
  for (const Json& toleration : ArrayAt(wanted, {"tolerations"})) {
    if (!HasItem(tolerations, toleration)) tolerations.push_back(toleration);
  }
  api::Ensure(spec, {"tolerations"}) = tolerations;
  wanted = spec;
}

void AssessDeployment(const HealthCheck& check) {
  check.CountReplicas();
  check.SetFromCondition(check.ConditionIs("Progressing", "False"), Health::kFailed);
  check.SetFromCondition(check.ConditionIs("ReplicaFailure", "True"), Health::kProgressing);
  check.Require(check.Count("updatedReplicas"), check.report.desired, "replicas are updated");
  check.RequireExactReplicas();
}

void AssessReplicaSet(const HealthCheck& check) {
  check.CountReplicas();
  check.SetFromCondition(check.ConditionIs("ReplicaFailure", "True"), Health::kProgressing);
  check.RequireExactReplicas();
}

void AssessStatefulSet(const HealthCheck& check) {
  check.CountReplicas();
  const int64_t partition =
      api::IntAt(check.copy, {"spec", "updateStrategy", "rollingUpdate", "partition"}).value_or(0);
  if (!check.UpdatesOnDelete())
    check.Require(check.Count("updatedReplicas"), check.report.desired - partition, "replicas are updated");
  check.RequireExactReplicas();
  if (!check.UpdatesOnDelete() && partition == 0 &&
      StringAt(check.status, {"currentRevision"}) != StringAt(check.status, {"updateRevision"})) {
    check.Set(Health::kProgressing, "the update has yet to complete");
  }
}

void AssessDaemonSet(const HealthCheck& check) {
  check.RequireCurrent();
  const int64_t desired = check.Count("desiredNumberScheduled");
  if (!check.UpdatesOnDelete())
    check.Require(check.Count("updatedNumberScheduled"), desired, "Pods are updated");
  check.Require(check.Count("numberAvailable"), desired, "Pods are available");
}

void AssessPod(const HealthCheck& check) {
  const std::string_view phase = StringAt(check.status, {"phase"});
  if (phase == "Failed") check.Set(Health::kFailed, "it has failed");
  if (phase != "Succeeded" && !check.ConditionIs("Ready", "True"))
    check.Set(Health::kProgressing, "it is not ready");
}

void AssessBudget(const HealthCheck& check) {
  check.RequireCurrent();
  check.Require(check.Count("currentHealthy"), check.Count("desiredHealthy"), "Pods are healthy");
}

void AssessAutoscaler(const HealthCheck& check) {
  check.SetFromCondition(check.ConditionIs("AbleToScale", "False"), Health::kProgressing);
}

// Counts are scaled to what the hub asked of each cluster: an autoscaler or an override may have set another
// number there, and tools compare with spec.replicas.
Json ReplicaCounts(const StatusAggregation& all, Fields fields) {
  const int64_t asked = api::IntAt(all.object, {"spec", "replicas"}).value_or(1);
  Json counts = JsonObject();
  for (const std::string_view field : fields) {
    int64_t sum = 0;
    for (size_t i = 0; i < all.statuses.size(); ++i) {
      const ClusterStatus& member = all.fleet.members[i];
      if (!member.report || (!all.fleet.divided && i != all.least)) continue;
      // A cluster that still runs an older revision has updated nothing.
      const int64_t count = field == "updatedReplicas" && !(member.delivered && member.report->current)
                                ? 0
                                : CountAt(all.statuses[i], field);
      const bool rescaled = member.delivered && member.report->desired > 0;
      sum += rescaled ? count * member.share.value_or(asked) / member.report->desired : count;
    }
    Ensure(counts, {field}) = sum;
  }
  // A paused cluster's share, or one scaled to zero in a member, must not keep tools waiting.
  if (all.Done() && CountAt(counts, "replicas") != asked) {
    for (const std::string_view field : fields) Ensure(counts, {field}) = asked;
  }
  return counts;
}

bool AreAllReady(const StatusAggregation& all, const Json& status) {
  return CountAt(status, "readyReplicas") >= api::IntAt(all.object, {"spec", "replicas"}).value_or(1);
}

Json AggregateDeployment(const StatusAggregation& all) {
  Json status = ReplicaCounts(all, {"replicas", "updatedReplicas", "readyReplicas", "availableReplicas"});
  const int64_t asked = api::IntAt(all.object, {"spec", "replicas"}).value_or(1);
  const int64_t updated = CountAt(status, "updatedReplicas");
  const int64_t available = CountAt(status, "availableReplicas");
  Ensure(status, {"unavailableReplicas"}) = std::max<int64_t>(asked - available, 0);
  all.SetObservedGeneration(
      status, updated >= asked && CountAt(status, "replicas") <= updated && available >= updated);
  const std::string_view progress = all.Done() ? "NewReplicaSetAvailable" : "ReplicaSetUpdated";
  Ensure(status, {"conditions"}) = api::JsonArray{
      all.Condition("Available", all.Done(),
                    all.Done() ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable"),
      all.Condition("Progressing", !all.failed, all.failed ? "ProgressDeadlineExceeded" : progress)};
  return status;
}

Json AggregateReplicaSet(const StatusAggregation& all) {
  Json status =
      ReplicaCounts(all, {"replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"});
  all.SetObservedGeneration(status, AreAllReady(all, status));
  return status;
}

Json AggregateStatefulSet(const StatusAggregation& all) {
  Json status = ReplicaCounts(
      all, {"replicas", "currentReplicas", "updatedReplicas", "readyReplicas", "availableReplicas"});
  for (const std::string_view field : {"currentRevision", "updateRevision"})
    Ensure(status, {field}) = StringAt(all.Least(), {field});
  all.SetObservedGeneration(status, AreAllReady(all, status));
  return status;
}

Json AggregateDaemonSet(const StatusAggregation& all) {
  Json status = all.Sums({"currentNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled",
                          "numberMisscheduled", "numberReady", "numberAvailable", "numberUnavailable"});
  // Helm's legacy wait may ask for no more than that every Pod is updated.
  const int64_t furthest =
      std::max(CountAt(status, "numberReady"), CountAt(status, "updatedNumberScheduled"));
  all.SetObservedGeneration(status, furthest >= CountAt(status, "desiredNumberScheduled"));
  return status;
}

Json AggregateAutoscaler(const StatusAggregation& all) {
  Json status = all.Sums({"currentReplicas", "desiredReplicas"});
  all.SetLatest(status, "lastScaleTime");
  if (StringAt(all.object, {"apiVersion"}) == "autoscaling/v1") return status;
  api::JsonArray conditions;
  for (const auto& [type, bad] :
       {std::pair("AbleToScale", "False"), {"ScalingActive", "False"}, {"ScalingLimited", "True"}}) {
    Json worst;
    for (size_t i = 0; i < all.statuses.size() && StringAt(worst, {"status"}) != bad; ++i) {
      const Json* condition = FindCondition(all.statuses[i], type);
      if (!condition || (!worst.is_null() && StringAt(*condition, {"status"}) != bad)) continue;
      worst = *condition;
      Ensure(worst, {"message"}) =
          fmt::format("{}: {}", all.fleet.members[i].cluster, StringAt(*condition, {"message"}));
    }
    if (!worst.is_null()) conditions.push_back(std::move(worst));
  }
  Ensure(status, {"conditions"}) = std::move(conditions);
  Ensure(status, {"currentMetrics"}) = ArrayAt(all.Least(), {"currentMetrics"});
  return status;
}

Json AggregateBudget(const StatusAggregation& all) {
  Json status = all.Sums({"currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"});
  all.SetObservedGeneration(status, true);
  return status;
}

}  // namespace

std::vector<KindRules> WorkloadKinds() {
  return {
      {.resource = "deployments.apps",
       .strip = StripWorkload,
       .assess_health = AssessDeployment,
       .aggregate_status = AggregateDeployment,
       .division = {.annotation = "federation.kubernetes.io/deployment-preferences",
                    .field = "replicas",
                    .moves = true},
       .history_resource = kReplicaSets},
      {.resource = kReplicaSets,
       .is_local = IsOwned,
       .assess_health = AssessReplicaSet,
       .aggregate_status = AggregateReplicaSet,
       .division = {.annotation = "federation.kubernetes.io/replica-set-preferences",
                    .field = "replicas",
                    .moves = true}},
      {.resource = "replicationcontrollers",
       .assess_health = AssessReplicaSet,
       .aggregate_status = AggregateReplicaSet},
      {.resource = kStatefulSets,
       .strip_normalized = StripNormalizedStatefulSet,
       .assess_health = AssessStatefulSet,
       .aggregate_status = AggregateStatefulSet,
       .division = {.annotation = "federation.kubernetes.io/stateful-set-preferences", .field = "replicas"},
       .history_resource = kControllerRevisions},
      {.resource = "daemonsets.apps",
       .strip = StripWorkload,
       .assess_health = AssessDaemonSet,
       .aggregate_status = AggregateDaemonSet,
       .history_resource = kControllerRevisions},
      {.resource = kControllerRevisions, .is_local = IsOwned},
      {.resource = "pods",
       .is_local = IsOwned,
       .strip = StripPod,
       .note = NotePodSpec,
       .retain = RetainPodSpec,
       .assess_health = AssessPod,
       .aggregate_status = AggregateByPhase},
      {.resource = "poddisruptionbudgets.policy",
       .assess_health = AssessBudget,
       .aggregate_status = AggregateBudget},
      {.resource = kAutoscalers,
       .assess_health = AssessAutoscaler,
       .aggregate_status = AggregateAutoscaler,
       .division = {.annotation = "federation.kubernetes.io/hpa-preferences",
                    .field = "maxReplicas",
                    .second_field = "minReplicas"}},
  };
}

}  // namespace kubefed::sync
