#pragma once

#include <memory>

#include "federation/server/api.h"
#include "sync/controller.h"

namespace kubefed::cli {

// Plugs what the hub computes about its fleet into the API. Destroy the API's Tasks first.
class Insight {
 public:
  Insight(server::Api& handler, registry::Registry& registry, base::Scheduler& scheduler,
          const sync::Controller& controller);
  ~Insight();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kubefed::cli
