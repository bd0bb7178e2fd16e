#include "sync/combine.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "federation/api/json_equal.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Ensure;
using api::Json;
using api::JsonObject;
using api::StringAt;
using Fields = std::initializer_list<std::string_view>;

int64_t Count(const Json& status, std::string_view field) { return api::IntAt(status, {field}).value_or(0); }

// Lower is less advanced. A failure comes first, so that it is what users read.
auto Progress(const Voice& voice) {
  const Report* report = voice.report.get();
  const bool failed = voice.delivered && report && report->vigour == Vigour::kFailed;
  const bool healthy = voice.delivered && report && report->vigour == Vigour::kHealthy;
  const double available = report && report->desired > 0
                               ? static_cast<double>(report->available) / static_cast<double>(report->desired)
                               : 1;
  return std::tuple(!failed, healthy, report != nullptr, voice.delivered, available,
                    report && report->status.size() > 2);
}

// The voices, and what follows from them whatever the kind.
class Tally {
 public:
  Tally(const Json& hub_object, const Chorus& all, const std::string& now)
      : object(hub_object), chorus(all), now_(now) {
    for (const Voice& voice : chorus.voices) {
      statuses.push_back(voice.report ? api::ParseJson(voice.report->status) : JsonObject());
      observed = observed && voice.delivered && voice.report && voice.report->current;
    }
    if (chorus.voices.empty()) {
      holdup = "no cluster that is running is selected";
      observed = false;
      return;
    }
    const auto last = std::ranges::min_element(chorus.voices, {}, Progress);
    least = last - chorus.voices.begin();
    failed = !std::get<0>(Progress(*last));
    holdup = std::get<1>(Progress(*last))
                 ? chorus.holdup
                 : fmt::format("{}: {}", last->cluster,
                               last->delivered && last->report ? last->report->reason : last->trouble);
  }

  [[nodiscard]] bool Done() const { return holdup.empty(); }
  [[nodiscard]] const Json& Least() const {
    static const Json kNone = JsonObject();
    return statuses.empty() ? kNone : statuses[least];
  }

  [[nodiscard]] Json Sums(Fields fields) const {
    Json sums = JsonObject();
    for (const std::string_view field : fields) {
      int64_t sum = 0;
      for (const Json& status : statuses) sum += Count(status, field);
      Ensure(sums, {field}) = sum;
    }
    return sums;
  }

  // Times in RFC 3339 sort as text.
  void SetLatest(Json& status, std::string_view field, bool earliest = false) const {
    std::set<std::string_view> times;
    for (const Json& each : statuses) times.insert(StringAt(each, {field}));
    times.erase("");
    if (!times.empty()) Ensure(status, {field}) = earliest ? *times.begin() : *times.rbegin();
  }

  // Tools wait while this is behind, so it also holds them back where the counts alone would pass.
  void SetObservedGeneration(Json& status, bool looks_done) const {
    const int64_t generation = api::IntAt(object, {"metadata", "generation"}).value_or(0);
    int64_t value =
        observed || failed ? generation : api::IntAt(object, {"status", "observedGeneration"}).value_or(0);
    if (looks_done && !Done() && !failed) value = std::min(value, generation - 1);
    Ensure(status, {"observedGeneration"}) = std::max<int64_t>(value, 0);
  }

  [[nodiscard]] Json Condition(std::string_view type, bool holds, std::string_view reason) const {
    const std::string_view value = holds ? "True" : "False";
    const Json* status = api::Find(object, {"status"});
    const Json* before = status ? FindCondition(*status, type) : nullptr;
    const std::string_view since =
        before && StringAt(*before, {"status"}) == value ? StringAt(*before, {"lastTransitionTime"}) : "";
    return JsonObject{
        {"type", type},
        {"status", value},
        {"reason", reason},
        {"lastTransitionTime", since.empty() ? now_ : since},
        {"message", Done() ? "every selected cluster has this revision and is healthy" : holdup}};
  }

  const Json& object;
  const Chorus& chorus;
  std::vector<Json> statuses;
  size_t least = 0;
  bool observed = true;
  bool failed = false;
  std::string holdup;

 private:
  std::string_view now_;
};

// Counts are scaled to what the hub asked of each cluster: an autoscaler or an override may have set another
// number there, and tools compare with spec.replicas.
Json ReplicaCounts(const Tally& tally, Fields fields) {
  const int64_t asked = api::IntAt(tally.object, {"spec", "replicas"}).value_or(1);
  Json counts = JsonObject();
  for (const std::string_view field : fields) {
    int64_t sum = 0;
    for (size_t i = 0; i < tally.statuses.size(); ++i) {
      const Voice& voice = tally.chorus.voices[i];
      if (!voice.report || (!tally.chorus.divided && i != tally.least)) continue;
      // A cluster that still runs an older revision has updated nothing.
      const int64_t count = field == "updatedReplicas" && !(voice.delivered && voice.report->current)
                                ? 0
                                : Count(tally.statuses[i], field);
      const bool rescaled = voice.delivered && voice.report->desired > 0;
      sum += rescaled ? count * voice.share.value_or(asked) / voice.report->desired : count;
    }
    Ensure(counts, {field}) = sum;
  }
  // A paused cluster's share, or one scaled to zero in a member, must not keep tools waiting.
  if (tally.Done() && Count(counts, "replicas") != asked) {
    for (const std::string_view field : fields) Ensure(counts, {field}) = asked;
  }
  return counts;
}

bool AreAllReady(const Tally& tally, const Json& status) {
  return Count(status, "readyReplicas") >= api::IntAt(tally.object, {"spec", "replicas"}).value_or(1);
}

Json CombineDeployment(const Tally& tally) {
  Json status = ReplicaCounts(tally, {"replicas", "updatedReplicas", "readyReplicas", "availableReplicas"});
  const int64_t asked = api::IntAt(tally.object, {"spec", "replicas"}).value_or(1);
  const int64_t updated = Count(status, "updatedReplicas");
  const int64_t available = Count(status, "availableReplicas");
  Ensure(status, {"unavailableReplicas"}) = std::max<int64_t>(asked - available, 0);
  tally.SetObservedGeneration(
      status, updated >= asked && Count(status, "replicas") <= updated && available >= updated);
  const std::string_view progress = tally.Done() ? "NewReplicaSetAvailable" : "ReplicaSetUpdated";
  Ensure(status, {"conditions"}) = api::JsonArray{
      tally.Condition("Available", tally.Done(),
                      tally.Done() ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable"),
      tally.Condition("Progressing", !tally.failed, tally.failed ? "ProgressDeadlineExceeded" : progress)};
  return status;
}

Json CombineReplicaSet(const Tally& tally) {
  Json status =
      ReplicaCounts(tally, {"replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"});
  tally.SetObservedGeneration(status, AreAllReady(tally, status));
  return status;
}

Json CombineStatefulSet(const Tally& tally) {
  Json status = ReplicaCounts(
      tally, {"replicas", "currentReplicas", "updatedReplicas", "readyReplicas", "availableReplicas"});
  for (const std::string_view field : {"currentRevision", "updateRevision"})
    Ensure(status, {field}) = StringAt(tally.Least(), {field});
  tally.SetObservedGeneration(status, AreAllReady(tally, status));
  return status;
}

Json CombineDaemonSet(const Tally& tally) {
  Json status = tally.Sums({"currentNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled",
                            "numberMisscheduled", "numberReady", "numberAvailable", "numberUnavailable"});
  // Helm's legacy wait may ask for no more than that every Pod is updated.
  const int64_t furthest = std::max(Count(status, "numberReady"), Count(status, "updatedNumberScheduled"));
  tally.SetObservedGeneration(status, furthest >= Count(status, "desiredNumberScheduled"));
  return status;
}

Json CombineJob(const Tally& tally) {
  if (Judge(kJobs, tally.object).finished) return nullptr;
  const Fields counts = {"active", "ready", "succeeded", "failed"};
  Json status = tally.Sums(counts);
  if (!tally.chorus.divided) {
    for (const std::string_view field : counts) Ensure(status, {field}) = Count(tally.Least(), field);
  }
  tally.SetLatest(status, "startTime", true);
  if (tally.failed) {
    const Json* failure = FindCondition(tally.Least(), "Failed");
    Ensure(status, {"conditions"}) = api::JsonArray(
        1, tally.Condition("Failed", true, failure ? StringAt(*failure, {"reason"}) : "Failed"));
  } else if (tally.Done() && std::ranges::all_of(tally.chorus.voices,
                                                 [](const Voice& voice) { return voice.report->finished; })) {
    Ensure(status, {"conditions"}) =
        api::JsonArray(1, tally.Condition("Complete", true, "CompletionsReached"));
    tally.SetLatest(status, "completionTime");
  }
  return status;
}

// In order, without repeats.
api::JsonArray UnionAt(const Tally& tally, api::JsonPath path) {
  std::map<std::string, const Json*> items;
  for (const Json& status : tally.statuses) {
    for (const Json& item : ArrayAt(status, path)) items.emplace(api::Serialize(item), &item);
  }
  api::JsonArray list;
  for (const auto& [text, item] : items) list.push_back(*item);
  return list;
}

Json CombineCronJob(const Tally& tally) {
  Json status = JsonObject();
  if (api::JsonArray active = UnionAt(tally, {"active"}); !active.empty())
    Ensure(status, {"active"}) = std::move(active);
  for (const std::string_view field : {"lastScheduleTime", "lastSuccessfulTime"})
    tally.SetLatest(status, field);
  return status;
}

Json CombineAutoscaler(const Tally& tally) {
  Json status = tally.Sums({"currentReplicas", "desiredReplicas"});
  tally.SetLatest(status, "lastScaleTime");
  if (StringAt(tally.object, {"apiVersion"}) == "autoscaling/v1") return status;
  api::JsonArray conditions;
  for (const auto& [type, bad] :
       {std::pair("AbleToScale", "False"), {"ScalingActive", "False"}, {"ScalingLimited", "True"}}) {
    Json worst;
    for (size_t i = 0; i < tally.statuses.size() && StringAt(worst, {"status"}) != bad; ++i) {
      const Json* condition = FindCondition(tally.statuses[i], type);
      if (!condition || (!worst.is_null() && StringAt(*condition, {"status"}) != bad)) continue;
      worst = *condition;
      Ensure(worst, {"message"}) =
          fmt::format("{}: {}", tally.chorus.voices[i].cluster, StringAt(*condition, {"message"}));
    }
    if (!worst.is_null()) conditions.push_back(std::move(worst));
  }
  Ensure(status, {"conditions"}) = std::move(conditions);
  Ensure(status, {"currentMetrics"}) = ArrayAt(tally.Least(), {"currentMetrics"});
  return status;
}

Json CombineBudget(const Tally& tally) {
  Json status = tally.Sums({"currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"});
  tally.SetObservedGeneration(status, true);
  return status;
}

// A claim or a Pod. No report counts as Pending.
Json CombineByPhase(const Tally& tally) {
  const bool heard = !tally.statuses.empty() && tally.chorus.voices[tally.least].delivered &&
                     api::Find(tally.Least(), {"phase"});
  return heard ? tally.Least() : JsonObject{{"phase", "Pending"}};
}

Json CombineLoadBalancer(const Tally& tally) {
  Json status = JsonObject();
  if (api::JsonArray addresses = UnionAt(tally, {"loadBalancer", "ingress"}); !addresses.empty())
    Ensure(status, {"loadBalancer", "ingress"}) = std::move(addresses);
  return status;
}

// The least advanced member's own words, with the hub's generation. For a member that is behind or silent,
// the conditions that others report turn false.
Json CombineCustom(const Tally& tally) {
  Json status = tally.Least();
  if (api::JsonArray addresses = UnionAt(tally, {"addresses"});
      !addresses.empty() && StringAt(tally.object, {"kind"}) == "Gateway") {
    Ensure(status, {"addresses"}) = std::move(addresses);
  }
  const auto anyone = [&](const auto& has) {
    return std::ranges::any_of(tally.statuses, has) || has(Json(api::ObjectAt(tally.object, {"status"})));
  };
  api::JsonArray conditions = ArrayAt(status, {"conditions"});
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    const Json* own = FindCondition(status, type);
    const bool overstated = own ? !tally.Done() && StringAt(*own, {"status"}) == "True"
                                : anyone([&](const Json& each) { return FindCondition(each, type); });
    if (!overstated) continue;
    Json withheld = tally.Condition(type, false, "NotInEveryCluster");
    if (tally.Done())
      Ensure(withheld, {"message"}) =
          tally.chorus.voices[tally.least].cluster + ": it reports no such condition";
    (own ? conditions[own - ArrayAt(status, {"conditions"}).data()] : conditions.emplace_back(nullptr)) =
        std::move(withheld);
  }
  Json generation;
  tally.SetObservedGeneration(generation, conditions.empty());
  for (Json& condition : conditions) {
    if (api::Find(condition, {"observedGeneration"}))
      Ensure(condition, {"observedGeneration"}) = Count(generation, "observedGeneration");
  }
  if (!conditions.empty()) Ensure(status, {"conditions"}) = std::move(conditions);
  if (anyone([](const Json& each) { return api::IntAt(each, {"observedGeneration"}).has_value(); })) {
    Ensure(status, {"observedGeneration"}) = Count(generation, "observedGeneration");
  }
  return status;
}

}  // namespace

Json CombineStatus(std::string_view resource, const Json& object, const Chorus& chorus,
                   const std::string& now) {
  static const std::map<std::string_view, Json (*)(const Tally&)> kCombiners = {
      {"deployments.apps", CombineDeployment},
      {"replicasets.apps", CombineReplicaSet},
      {"replicationcontrollers", CombineReplicaSet},
      {"statefulsets.apps", CombineStatefulSet},
      {"daemonsets.apps", CombineDaemonSet},
      {kJobs, CombineJob},
      {"cronjobs.batch", CombineCronJob},
      {"pods", CombineByPhase},
      {"persistentvolumeclaims", CombineByPhase},
      {"poddisruptionbudgets.policy", CombineBudget},
      {"horizontalpodautoscalers.autoscaling", CombineAutoscaler},
      {"services", CombineLoadBalancer},
      {"ingresses.networking.k8s.io", CombineLoadBalancer},
  };
  const auto found = kCombiners.find(resource);
  const Json status = (found == kCombiners.end() ? CombineCustom : found->second)(Tally(object, chorus, now));
  return status.is_object() && !api::Equal(status.get_object(), api::ObjectAt(object, {"status"})) ? status
                                                                                                   : Json();
}

}  // namespace kubefed::sync
