#pragma once

#include "sync/catalog.h"

// Writes what revisions.h works out. Both do nothing for a kind that has no such records.
namespace kubefed::sync {

base::Task<> KeepRevisions(registry::Registry& registry, const Catalog& catalog, api::Key key,
                           const api::Json& owner);

// Those of deleted objects of the entry's name: the hub has no garbage collector.
base::Task<> DropRevisionsOfOthers(registry::Registry& registry, const Catalog& catalog, const Entry& entry);

}  // namespace kubefed::sync
