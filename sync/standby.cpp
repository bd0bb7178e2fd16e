#include "sync/standby.h"

#include "federation/api/names.h"
#include "sync/admission.h"

namespace kubefed::sync {

Standby::Standby(registry::Registry& registry)
    : changes_(registry.Observe(
          [this](const registry::Change& change) { catalog_.Set(change.Key(), change.after); })),
      admission_(registry.Admit([this](const registry::Proposal& proposal) { Admit(proposal); })) {
  for (const api::ObjectPtr& object : registry.All()) catalog_.Set(object->key, object);
}

void Standby::Admit(const registry::Proposal& proposal) const {
  std::list<api::Cluster> clusters;
  sync::Admit(proposal, catalog_, [&] {
    std::vector<const api::Cluster*> all;
    for (const EntryPtr& entry : catalog_.OfResource(std::string(api::kClusters))) {
      if (entry->object) all.push_back(&clusters.emplace_back(api::ReadCluster(entry->object->Parse())));
    }
    return all;
  });
}

}  // namespace kubefed::sync
