// When a copy counts as healthy, kind by kind.
#include "sync/report.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "federation/api/kind.h"
#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::StringAt;

constexpr size_t kLongestStatus = size_t{64} * 1024;

struct Examination {
  const Json& copy;
  const Json& status;
  Report& report;

  [[nodiscard]] int64_t Count(std::string_view field) const {
    return api::IntAt(status, {field}).value_or(0);
  }
  [[nodiscard]] const Json* Holding(std::string_view type, std::string_view value) const {
    const Json* condition = FindCondition(status, type);
    return condition && StringAt(*condition, {"status"}) == value ? condition : nullptr;
  }

  // The first finding stands.
  void Find(Vigour vigour, std::string reason) const {
    if (report.vigour != Vigour::kHealthy) return;
    report.vigour = vigour;
    report.reason = std::move(reason);
  }
  void FindIf(const Json* condition, Vigour vigour) const {
    if (!condition) return;
    const std::string_view message = StringAt(*condition, {"message"});
    Find(vigour, fmt::format("{} is {}: {}", StringAt(*condition, {"type"}), StringAt(*condition, {"status"}),
                             message.empty() ? StringAt(*condition, {"reason"}) : message));
  }
  void Need(int64_t count, int64_t wanted, std::string_view what) const {
    if (count < wanted) Find(Vigour::kProgressing, fmt::format("{} of {} {}", count, wanted, what));
  }
  void NeedCurrent() const {
    report.current = Count("observedGeneration") >= api::IntAt(copy, {"metadata", "generation"}).value_or(0);
    if (!report.current) Find(Vigour::kProgressing, "its controller has not seen this revision yet");
  }
  void CountReplicas() const {
    report.desired = api::IntAt(copy, {"spec", "replicas"}).value_or(1);
    report.running = Count("replicas");
    report.available = Count("availableReplicas");
    NeedCurrent();
  }
  void NeedOnlyThese() const {
    Need(report.available, report.desired, "replicas are available");
    // Old Pods must not supply the count.
    if (report.running > report.desired)
      Find(Vigour::kProgressing,
           fmt::format("{} old replicas have yet to stop", report.running - report.desired));
  }
  [[nodiscard]] bool UpdatesOnDelete() const {
    return StringAt(copy, {"spec", "updateStrategy", "type"}) == "OnDelete";
  }
};

void JudgeDeployment(const Examination& it) {
  it.CountReplicas();
  it.FindIf(it.Holding("Progressing", "False"), Vigour::kFailed);
  it.FindIf(it.Holding("ReplicaFailure", "True"), Vigour::kProgressing);
  it.Need(it.Count("updatedReplicas"), it.report.desired, "replicas are updated");
  it.NeedOnlyThese();
}

void JudgeReplicaSet(const Examination& it) {
  it.CountReplicas();
  it.FindIf(it.Holding("ReplicaFailure", "True"), Vigour::kProgressing);
  it.NeedOnlyThese();
}

void JudgeStatefulSet(const Examination& it) {
  it.CountReplicas();
  const int64_t partition =
      api::IntAt(it.copy, {"spec", "updateStrategy", "rollingUpdate", "partition"}).value_or(0);
  if (!it.UpdatesOnDelete())
    it.Need(it.Count("updatedReplicas"), it.report.desired - partition, "replicas are updated");
  it.NeedOnlyThese();
  if (!it.UpdatesOnDelete() && partition == 0 &&
      StringAt(it.status, {"currentRevision"}) != StringAt(it.status, {"updateRevision"})) {
    it.Find(Vigour::kProgressing, "the update has yet to complete");
  }
}

void JudgeDaemonSet(const Examination& it) {
  it.NeedCurrent();
  const int64_t desired = it.Count("desiredNumberScheduled");
  if (!it.UpdatesOnDelete()) it.Need(it.Count("updatedNumberScheduled"), desired, "Pods are updated");
  it.Need(it.Count("numberAvailable"), desired, "Pods are available");
}

void JudgeJob(const Examination& it) {
  it.report.finished = it.Holding("Failed", "True") || it.Holding("Complete", "True");
  it.FindIf(it.Holding("Failed", "True"), Vigour::kFailed);
  if (!it.report.finished && !api::BoolAt(it.copy, {"spec", "suspend"}))
    it.Find(Vigour::kProgressing, "it has not finished");
}

void JudgePod(const Examination& it) {
  const std::string_view phase = StringAt(it.status, {"phase"});
  if (phase == "Failed") it.Find(Vigour::kFailed, "it has failed");
  if (phase != "Succeeded" && !it.Holding("Ready", "True")) it.Find(Vigour::kProgressing, "it is not ready");
}

void JudgeClaim(const Examination& it) {
  const std::string_view phase = StringAt(it.status, {"phase"});
  if (phase == "Lost") it.Find(Vigour::kFailed, "its volume is lost");
  if (phase != "Bound") it.Find(Vigour::kProgressing, "it is not bound");
}

void JudgeBudget(const Examination& it) {
  it.NeedCurrent();
  it.Need(it.Count("currentHealthy"), it.Count("desiredHealthy"), "Pods are healthy");
}

void JudgeAutoscaler(const Examination& it) {
  it.FindIf(it.Holding("AbleToScale", "False"), Vigour::kProgressing);
}

void JudgeService(const Examination& it) {
  if (StringAt(it.copy, {"spec", "type"}) == "LoadBalancer" &&
      api::ArrayAt(it.status, {"loadBalancer", "ingress"}).empty()) {
    it.Find(Vigour::kProgressing, "its load balancer has no address");
  }
}

// Many ingress controllers publish no address, so an Ingress is not held to have one.
void JudgeNothing(const Examination&) {}

void JudgeByConditions(const Examination& it) {
  if (api::IntAt(it.status, {"observedGeneration"})) it.NeedCurrent();
  const int64_t generation = api::IntAt(it.copy, {"metadata", "generation"}).value_or(0);
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    const Json* condition = FindCondition(it.status, type);
    if (condition && api::IntAt(*condition, {"observedGeneration"}).value_or(generation) < generation) {
      it.report.current = false;
      it.Find(Vigour::kProgressing, "its controller has not seen this revision yet");
    }
  }
  it.FindIf(it.Holding("Stalled", "True"), Vigour::kFailed);
  it.FindIf(it.Holding("Reconciling", "True"), Vigour::kProgressing);
  for (const std::string_view type : {"Ready", "Available", "Programmed"}) {
    if (!it.Holding(type, "True")) it.FindIf(FindCondition(it.status, type), Vigour::kProgressing);
  }
}

// One status is kept for each member, and the hub's object has a size limit too. The largest fields go, such
// as an inventory, so that the conditions and counts which tools wait on stay.
Json Abridged(const api::JsonObject& status) {
  std::multimap<size_t, std::string_view> by_size;
  for (const auto& field : status)
    by_size.emplace(field.key().size() + api::Serialize(field.value()).size() + 4, field.key());
  api::JsonObject kept;
  size_t total = 0;
  for (const auto& [size, name] : by_size) {
    total += size;
    if (total < kLongestStatus) kept[name] = status.at(name);
  }
  return kept;
}

using Examiner = void (*)(const Examination&);

// Null for a built-in kind whose status we do not read.
Examiner ExaminerOf(std::string_view resource) {
  static const auto kExaminers = [] {
    std::map<std::string, Examiner, std::less<>> examiners = {
        {"deployments.apps", JudgeDeployment},
        {"replicasets.apps", JudgeReplicaSet},
        {"replicationcontrollers", JudgeReplicaSet},
        {"statefulsets.apps", JudgeStatefulSet},
        {"daemonsets.apps", JudgeDaemonSet},
        {"jobs.batch", JudgeJob},
        {"cronjobs.batch", JudgeNothing},
        {"pods", JudgePod},
        {"persistentvolumeclaims", JudgeClaim},
        {"poddisruptionbudgets.policy", JudgeBudget},
        {"horizontalpodautoscalers.autoscaling", JudgeAutoscaler},
        {"services", JudgeService},
        {"ingresses.networking.k8s.io", JudgeNothing},
    };
    for (const api::KindPtr& kind : api::BuiltInKinds()) examiners.try_emplace(kind->Resource(), nullptr);
    return examiners;
  }();
  const auto found = kExaminers.find(resource);
  return found == kExaminers.end() ? JudgeByConditions : found->second;
}

}  // namespace

bool HasStatus(std::string_view resource) { return ExaminerOf(resource) != nullptr; }

bool IsCustom(std::string_view resource) { return ExaminerOf(resource) == JudgeByConditions; }

Report Judge(std::string_view resource, const Json& copy) {
  Json status = api::ObjectAt(copy, {"status"});
  Report report;
  ExaminerOf(resource)({copy, status, report});
  report.reason = base::Shortened(std::move(report.reason));
  report.status = api::Serialize(status);
  if (report.status.size() > kLongestStatus) report.status = api::Serialize(Abridged(status.get_object()));
  return report;
}

const Json* FindCondition(const Json& status, std::string_view type) {
  const api::JsonArray& conditions = api::ArrayAt(status, {"conditions"});
  const auto* found = std::ranges::find(conditions, type,
                                        [](const Json& condition) { return StringAt(condition, {"type"}); });
  return found == conditions.end() ? nullptr : found;
}

}  // namespace kubefed::sync
