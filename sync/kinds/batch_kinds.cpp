// The rules for Jobs and CronJobs.
#include <algorithm>

#include "federation/api/schema/names.h"
#include "sync/kinds/health_check.h"
#include "sync/kinds/kind_rules.h"
#include "sync/kinds/object_fields.h"
#include "sync/kinds/status_aggregation.h"

namespace kubefed::sync {
namespace {

using api::Ensure;
using api::Erase;
using api::Json;
using api::JsonObject;
using api::StringAt;

void StripJob(Json& object) {
  // The member would delete the finished Job, and repair would run it again.
  Erase(object, {"spec", "ttlSecondsAfterFinished"});
  if (api::BoolAt(object, {"spec", "manualSelector"})) return;
  Erase(object, {"spec", "selector"});
  for (const std::string_view label :
       {"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}) {
    Erase(object, {"metadata", "labels", label});
    Erase(object, {"spec", "template", "metadata", "labels", label});
  }
}

void AssessJob(const HealthCheck& check) {
  check.report.finished = check.ConditionIs("Failed", "True") || check.ConditionIs("Complete", "True");
  check.SetFromCondition(check.ConditionIs("Failed", "True"), Health::kFailed);
  if (!check.report.finished && !api::BoolAt(check.copy, {"spec", "suspend"}))
    check.Set(Health::kProgressing, "it has not finished");
}

Json AggregateJob(const StatusAggregation& all) {
  if (AssessHealth(kJobs, all.object).finished) return nullptr;
  const Fields counts = {"active", "ready", "succeeded", "failed"};
  Json status = all.Sums(counts);
  if (!all.fleet.divided) {
    for (const std::string_view field : counts) Ensure(status, {field}) = CountAt(all.Least(), field);
  }
  all.SetLatest(status, "startTime", true);
  if (all.failed) {
    const Json* failure = FindCondition(all.Least(), "Failed");
    Ensure(status, {"conditions"}) =
        api::JsonArray(1, all.Condition("Failed", true, failure ? StringAt(*failure, {"reason"}) : "Failed"));
  } else if (all.Done() && std::ranges::all_of(all.fleet.members, [](const ClusterStatus& member) {
               return member.report->finished;
             })) {
    Ensure(status, {"conditions"}) = api::JsonArray(1, all.Condition("Complete", true, "CompletionsReached"));
    all.SetLatest(status, "completionTime");
  }
  return status;
}

Json AggregateCronJob(const StatusAggregation& all) {
  Json status = JsonObject();
  if (api::JsonArray active = UnionAt(all, {"active"}); !active.empty())
    Ensure(status, {"active"}) = std::move(active);
  for (const std::string_view field : {"lastScheduleTime", "lastSuccessfulTime"})
    all.SetLatest(status, field);
  return status;
}

}  // namespace

std::vector<KindRules> BatchKinds() {
  return {
      {.resource = kJobs,
       .strip = StripJob,
       .assess_health = AssessJob,
       .aggregate_status = AggregateJob,
       .division = {.annotation = "federation.kubernetes.io/job-preferences",
                    .field = "completions",
                    .second_field = "parallelism"}},
      {.resource = "cronjobs.batch", .assess_health = AlwaysHealthy, .aggregate_status = AggregateCronJob},
  };
}

}  // namespace kubefed::sync
