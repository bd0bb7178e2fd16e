#include "sync/controllers/schedule_store.h"

#include <algorithm>

#include <fmt/core.h>

namespace kubefed::sync {
namespace {

std::string ScheduleName(std::string_view uid) { return fmt::format("history/{}", uid); }
std::string SpecName(std::string_view uid, api::Revision revision) {
  return fmt::format("edition/{}/{}", uid, revision);
}

}  // namespace

Schedule ScheduleStore::Read(std::string_view uid) const {
  const std::optional<std::string> record = registry_.Record(ScheduleName(uid));
  return record ? api::FromJson<Schedule>(api::ParseJson(*record)) : Schedule();
}

SpecRevisionPtr ScheduleStore::ReadSpec(const api::Object& object, api::Revision revision) const {
  std::optional<std::string> bytes = registry_.Record(SpecName(object.uid, revision));
  if (!bytes) return nullptr;
  const api::Json json = api::ParseJson(*bytes);
  api::Object old{.key = object.key,
                  .api_version = std::string(api::StringAt(json, {"apiVersion"})),
                  .uid = object.uid,
                  .revision = revision,
                  .bytes = std::move(*bytes)};
  return std::make_shared<SpecRevision>(
      SpecRevision{.object = std::make_shared<const api::Object>(std::move(old)),
                   .revision = revision,
                   .overrides = ReadPolicy(object.key, json).overrides});
}

base::Task<> ScheduleStore::Write(std::string uid, Schedule& schedule, std::vector<SpecRevisionPtr> specs) {
  const Schedule stored = Read(uid);
  schedule.kept.clear();
  for (const SpecRevisionPtr& spec : specs) {
    schedule.kept.push_back(spec->revision);
    if (std::ranges::count(stored.kept, spec->revision) == 0)
      co_await registry_.SetRecord(SpecName(uid, spec->revision), spec->object->bytes);
  }
  if (schedule == stored) co_return;
  // First, so that a crash strands no old Secret. A cluster that the stored schedule leaves on one just
  // waits.
  for (const api::Revision revision : stored.kept) {
    if (std::ranges::count(schedule.kept, revision) == 0)
      co_await registry_.SetRecord(SpecName(uid, revision), std::nullopt);
  }
  co_await registry_.SetRecord(ScheduleName(uid), api::Serialize(api::ToJson(schedule)));
}

base::Task<> ScheduleStore::Drop(std::string uid) {
  const Schedule stored = Read(uid);
  for (const api::Revision revision : stored.kept)
    co_await registry_.SetRecord(SpecName(uid, revision), std::nullopt);
  if (stored.revision != 0) co_await registry_.SetRecord(ScheduleName(uid), std::nullopt);
}

}  // namespace kubefed::sync
