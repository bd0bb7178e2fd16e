#include "sync/admission/standby.h"

namespace kubefed::sync {

Standby::Standby(registry::Registry& registry)
    : changes_(registry.Observe(
          [this](const registry::Change& change) { desired_state_.Set(change.Key(), change.after); })),
      admission_(registry, desired_state_) {
  for (const api::ObjectPtr& object : registry.All()) desired_state_.Set(object->key, object);
}

}  // namespace kubefed::sync
