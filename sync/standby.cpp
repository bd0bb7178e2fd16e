#include "sync/standby.h"

namespace kubefed::sync {

Standby::Standby(registry::Registry& registry)
    : changes_(registry.Observe(
          [this](const registry::Change& change) { catalog_.Set(change.Key(), change.after); })),
      admission_(registry, catalog_) {
  for (const api::ObjectPtr& object : registry.All()) catalog_.Set(object->key, object);
}

}  // namespace kubefed::sync
