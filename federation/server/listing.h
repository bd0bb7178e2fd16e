#pragma once

#include <vector>

#include "federation/registry/registry.h"
#include "federation/server/filter.h"

namespace kubefed::server {

struct Page {
  std::vector<api::ObjectPtr> objects;
  api::Json metadata;  // Of the list.
};

// The request's resourceVersion; zero if it has none. Throws if the hub has not reached it.
[[nodiscard]] api::Revision RequestedRevision(const registry::Registry& registry, const Route& route);

// All the objects that match now.
[[nodiscard]] std::vector<api::ObjectPtr> ListAll(registry::Registry& registry, const Filter& filter);
// Those that `limit` and `continue` ask for. Every page of a list shows the revision of its first.
[[nodiscard]] Page ListPage(registry::Registry& registry, const Filter& filter, const Route& route);

}  // namespace kubefed::server
