#include "sync/revision_keeper.h"

#include "sync/revisions.h"

namespace kubefed::sync {
namespace {

std::vector<api::ObjectPtr> RecordsOf(const Catalog& catalog, const api::Key& like, std::string_view uid) {
  std::vector<api::ObjectPtr> records;
  for (const EntryPtr& entry : catalog.NamedLike(like)) {
    if (!entry->object || !entry->directives.local) continue;
    const auto owner = entry->object->labels.find(kRevisionOfLabel);
    if (owner != entry->object->labels.end() && owner->second == uid) records.push_back(entry->object);
  }
  return records;
}

base::Task<> Drop(registry::Registry& registry, std::vector<api::ObjectPtr> records) {
  if (!records.empty()) co_await registry.Delete(std::move(records));
}

}  // namespace

base::Task<> KeepRevisions(registry::Registry& registry, const Catalog& catalog, api::Key key,
                           const api::Json& owner) {
  const std::optional<api::Key> like = RevisionsOf(key);
  const api::ObjectPtr ns = registry.Find(NamespaceKey(key.ns));
  if (!like || !ns || ns->deleting) co_return;
  std::vector<api::ObjectPtr> stored = RecordsOf(catalog, *like, api::StringAt(owner, {"metadata", "uid"}));
  std::vector<api::Json> records;
  records.reserve(stored.size());
  for (const api::ObjectPtr& record : stored) records.push_back(record->Parse());

  const std::map<std::string, api::Json> revised = ReviseRecords(*like, owner, records);
  for (const auto& wanted : revised) {
    if (std::ranges::count(records, wanted.second) > 0) continue;
    const api::Key record_key{like->resource, like->ns, wanted.first};
    const auto set = [&](api::Json& record) { record = wanted.second; };
    co_await registry.Edit(record_key, set);
  }
  std::erase_if(stored, [&](const api::ObjectPtr& record) { return revised.contains(record->key.name); });
  co_await Drop(registry, std::move(stored));
}

base::Task<> DropRevisions(registry::Registry& registry, const Catalog& catalog, const api::Key& key,
                           std::string_view uid) {
  if (const std::optional<api::Key> like = RevisionsOf(key))
    co_await Drop(registry, RecordsOf(catalog, *like, uid));
}

}  // namespace kubefed::sync
