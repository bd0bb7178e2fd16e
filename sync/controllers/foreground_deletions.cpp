#include "sync/controllers/foreground_deletions.h"

#include <algorithm>

#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

}  // namespace

ForegroundDeletions::ForegroundDeletions(registry::Registry& registry, base::Clock& clock,
                                         const MemberSyncers& syncers)
    : registry_(registry), clock_(clock), syncers_(syncers), deletion_began_(clock) {
  running_.Spawn(Run());
}

void ForegroundDeletions::OnObjectChanged(const DesiredObjectPtr& desired) {
  if (!desired->awaits_copies) {
    awaiting_copies_.erase(desired->id);
    return;
  }
  awaiting_copies_.try_emplace(desired->id, desired);
  deletion_began_.Notify();
}

base::Task<> ForegroundDeletions::Run() {
  for (;;) {
    if (awaiting_copies_.empty()) co_await deletion_began_.Wait();
    co_await clock_.Sleep(50ms);
    std::vector<base::Task<>> edits;
    for (const auto& item : awaiting_copies_) {
      const DesiredObject& desired = *item.second;
      const auto removing = [&](const auto& syncer) { return syncer.second.IsRemoving(desired); };
      if (std::ranges::none_of(syncers_, removing)) edits.push_back(RemoveFinalizer(desired.object));
    }
    for (base::Task<>& edit : edits) co_await edit;
  }
}

base::Task<> ForegroundDeletions::RemoveFinalizer(api::ObjectPtr object) {
  const auto remove = [&](api::Json& stored) {
    if (api::StringAt(stored, {"metadata", "uid"}) != object->uid) return;
    api::JsonArray finalizers = api::ArrayAt(stored, {"metadata", "finalizers"});
    finalizers.erase(std::remove(finalizers.begin(), finalizers.end(), api::Json("foregroundDeletion")),
                     finalizers.end());
    api::Ensure(stored, {"metadata", "finalizers"}) = finalizers;
  };
  try {
    co_await registry_.Edit(object->key, remove);
    co_return;
  } catch (const api::StatusError& error) {
    base::LogError("cannot finish deleting {}/{}: {}", object->key.resource, object->key.name, error.what());
  }
  co_await clock_.Sleep(5s);
}

}  // namespace kubefed::sync
