#pragma once

#include "sync/catalog.h"

// Writes what revisions.h works out. Both do nothing for a kind that has no such records.
namespace kubefed::sync {

base::Task<> KeepRevisions(registry::Registry& registry, const Catalog& catalog, api::Key key,
                           const api::Json& owner);

// Those of a deleted object: the hub has no garbage collector.
base::Task<> DropRevisions(registry::Registry& registry, const Catalog& catalog, const api::Key& key,
                           std::string_view uid);

}  // namespace kubefed::sync
