#include "sync/hooks.h"

#include <fmt/core.h>

#include "federation/api/names.h"

namespace kubefed::sync {
namespace {

constexpr std::string_view kReleasePrefix = "sh.helm.release.v1.";

std::string RecordName(std::string_view ns, std::string_view release) {
  return fmt::format("hooks/{}/{}", ns, release);
}

std::string LabelOf(const api::Object& object, std::string_view key) {
  const auto found = object.labels.find(key);
  return found == object.labels.end() ? "" : found->second;
}

// The name of a release in the namespace that has a record with this label.
std::string FindRelease(const Catalog& catalog, std::string_view ns, std::string_view label,
                        std::string_view value) {
  for (const EntryPtr& entry :
       catalog.NamedLike({std::string(api::kSecrets), std::string(ns), std::string(kReleasePrefix)})) {
    if (entry->object && LabelOf(*entry->object, label) == value) return LabelOf(*entry->object, "name");
  }
  return "";
}

}  // namespace

HookRuns ReadHookRuns(const registry::Registry& registry, std::string_view ns, std::string_view release) {
  return api::FromJson<HookRuns>(api::ParseJson(registry.Record(RecordName(ns, release)).value_or("{}")));
}

base::Task<> RecordHookRuns(registry::Registry& registry, const Catalog& catalog, const api::Json& job,
                            const History& history) {
  if (api::StringAt(job, {"metadata", "annotations", "helm.sh/hook"}).find("-install") ==
      std::string_view::npos)
    co_return;
  // A hook carries no mark of its release, but runs while that release alone is pending.
  const std::string_view ns = api::StringAt(job, {"metadata", "namespace"});
  const std::string release = FindRelease(catalog, ns, "status", "pending-install");
  if (release.empty()) co_return;
  const HookRuns stored = ReadHookRuns(registry, ns, release);
  HookRuns runs = stored;
  std::vector<std::string>& clusters = runs[std::string(api::StringAt(job, {"metadata", "name"}))];
  clusters.clear();
  for (const auto& [cluster, run] : history.jobs) {
    if (!run.outcome.empty()) clusters.push_back(cluster);
  }
  if (runs != stored) co_await registry.SetRecord(RecordName(ns, release), api::Serialize(api::ToJson(runs)));
}

base::Task<> ForgetHookRuns(registry::Registry& registry, const Catalog& catalog, api::ObjectPtr secret) {
  if (!secret->key.name.starts_with(kReleasePrefix)) co_return;
  const std::string release = LabelOf(*secret, "name");
  const std::string name = RecordName(secret->key.ns, release);
  if (registry.Record(name) && FindRelease(catalog, secret->key.ns, "name", release).empty())
    co_await registry.SetRecord(name, std::nullopt);
}

}  // namespace kubefed::sync
