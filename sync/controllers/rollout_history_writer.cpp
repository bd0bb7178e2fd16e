#include "sync/controllers/rollout_history_writer.h"

#include "sync/kinds/rollout_history.h"

namespace kubefed::sync {
namespace {

std::vector<api::ObjectPtr> RecordsOf(const DesiredState& desired_state, const api::Key& like,
                                      std::string_view uid) {
  std::vector<api::ObjectPtr> records;
  for (const DesiredObjectPtr& desired : desired_state.NamedLike(like)) {
    if (!desired->object || !desired->policy.local) continue;
    const auto owner = desired->object->labels.find(kRevisionOfLabel);
    if (owner != desired->object->labels.end() && owner->second == uid) records.push_back(desired->object);
  }
  return records;
}

base::Task<> Drop(registry::Registry& registry, std::vector<api::ObjectPtr> records) {
  if (!records.empty()) co_await registry.Delete(std::move(records));
}

}  // namespace

base::Task<> KeepRevisions(registry::Registry& registry, const DesiredState& desired_state, api::Key key,
                           const api::Json& owner) {
  const std::optional<api::Key> like = RevisionsOf(key);
  const api::ObjectPtr ns = registry.Find(NamespaceKey(key.ns));
  if (!like || !ns || ns->deleting) co_return;
  std::vector<api::ObjectPtr> stored =
      RecordsOf(desired_state, *like, api::StringAt(owner, {"metadata", "uid"}));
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

base::Task<> DropRevisions(registry::Registry& registry, const DesiredState& desired_state,
                           const api::Key& key, std::string_view uid) {
  if (const std::optional<api::Key> like = RevisionsOf(key))
    co_await Drop(registry, RecordsOf(desired_state, *like, uid));
}

}  // namespace kubefed::sync
