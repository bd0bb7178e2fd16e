#pragma once

#include <memory>

#include "federation/server/api.h"
#include "sync/manager/manager.h"

namespace kubefed::cli {

// Plugs what the hub computes about its fleet into the API. Destroy the API's Tasks first.
class FleetEndpoints {
 public:
  FleetEndpoints(server::Api& handler, registry::Registry& registry, base::Clock& clock,
                 const sync::Manager& manager);
  ~FleetEndpoints();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kubefed::cli
