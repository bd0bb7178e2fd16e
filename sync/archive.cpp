#include "sync/archive.h"

#include <algorithm>

#include <fmt/core.h>

namespace kubefed::sync {
namespace {

std::string HistoryName(std::string_view uid) { return fmt::format("history/{}", uid); }
std::string EditionName(std::string_view uid, api::Revision revision) {
  return fmt::format("edition/{}/{}", uid, revision);
}

}  // namespace

History Archive::Read(std::string_view uid) const {
  const std::optional<std::string> record = registry_.Record(HistoryName(uid));
  return record ? api::FromJson<History>(api::ParseJson(*record)) : History();
}

EditionPtr Archive::ReadEdition(const api::Object& object, api::Revision revision) const {
  std::optional<std::string> bytes = registry_.Record(EditionName(object.uid, revision));
  if (!bytes) return nullptr;
  const api::Json json = api::ParseJson(*bytes);
  api::Object old{.key = object.key,
                  .api_version = std::string(api::StringAt(json, {"apiVersion"})),
                  .uid = object.uid,
                  .revision = revision,
                  .bytes = std::move(*bytes)};
  return std::make_shared<Edition>(Edition{.object = std::make_shared<const api::Object>(std::move(old)),
                                           .revision = revision,
                                           .overrides = ReadDirectives(object.key, json).overrides});
}

base::Task<> Archive::Write(std::string uid, History& history, std::vector<EditionPtr> editions) {
  const History stored = Read(uid);
  history.kept.clear();
  for (const EditionPtr& edition : editions) {
    history.kept.push_back(edition->revision);
    if (std::ranges::count(stored.kept, edition->revision) == 0)
      co_await registry_.SetRecord(EditionName(uid, edition->revision), edition->object->bytes);
  }
  if (history == stored) co_return;
  // First, so that a crash strands no old Secret. A cluster that the stored history leaves on one just waits.
  for (const api::Revision revision : stored.kept) {
    if (std::ranges::count(history.kept, revision) == 0)
      co_await registry_.SetRecord(EditionName(uid, revision), std::nullopt);
  }
  co_await registry_.SetRecord(HistoryName(uid), api::Serialize(api::ToJson(history)));
}

base::Task<> Archive::Drop(std::string uid) {
  const History stored = Read(uid);
  for (const api::Revision revision : stored.kept)
    co_await registry_.SetRecord(EditionName(uid, revision), std::nullopt);
  if (stored.revision != 0) co_await registry_.SetRecord(HistoryName(uid), std::nullopt);
}

}  // namespace kubefed::sync
