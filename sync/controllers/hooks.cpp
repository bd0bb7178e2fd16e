#include "sync/controllers/hooks.h"

#include <fmt/core.h>

#include "sync/desired/helm_records.h"

namespace kubefed::sync {
namespace {

std::string RecordName(std::string_view ns, std::string_view release) {
  return fmt::format("hooks/{}/{}", ns, release);
}

}  // namespace

HookRuns ReadHookRuns(const registry::Registry& registry, std::string_view ns, std::string_view release) {
  return api::FromJson<HookRuns>(api::ParseJson(registry.Record(RecordName(ns, release)).value_or("{}")));
}

base::Task<> RecordHookRuns(registry::Registry& registry, const DesiredState& desired_state,
                            const api::Json& job, const Schedule& schedule) {
  if (!api::StringAt(job, {"metadata", "annotations", kHookAnnotation}).contains("-install")) co_return;
  const DesiredObjectPtr record = RecordOfHook(desired_state, job);
  if (!record || StatusOfRecord(*record) != "pending-install") co_return;
  const std::string& ns = record->key.ns;
  const std::string release = ReleaseOfRecord(record->key);
  const HookRuns stored = ReadHookRuns(registry, ns, release);
  HookRuns runs = stored;
  std::vector<std::string>& clusters = runs[std::string(api::StringAt(job, {"metadata", "name"}))];
  clusters.clear();
  for (const auto& [cluster, run] : schedule.jobs) {
    if (!run.outcome.empty()) clusters.push_back(cluster);
  }
  if (runs != stored) co_await registry.SetRecord(RecordName(ns, release), api::Serialize(api::ToJson(runs)));
}

base::Task<> ForgetHookRuns(registry::Registry& registry, const DesiredState& desired_state,
                            api::Key record) {
  const std::string release = ReleaseOfRecord(record);
  const std::string name = RecordName(record.ns, release);
  if (registry.Record(name) && !LatestRecord(desired_state, record.ns, release))
    co_await registry.SetRecord(name, std::nullopt);
}

}  // namespace kubefed::sync
