#include "kubefed/hub/fleet_endpoints.h"

#include <functional>

#include "sync/plan/plan_builder.h"
#include "sync/plan/verification.h"
#include "sync/status/fleet_metrics.h"
#include "sync/status/grid.h"

namespace kubefed::cli {

using registry::ComputedRequest;

struct FleetEndpoints::Parts {
  base::Task<api::Json> Deliveries(const ComputedRequest& caller) const {
    co_return api::ToJson(co_await manager.Deliveries(caller.query, caller.may_get));
  }
  base::Task<api::Json> Grid(const ComputedRequest& caller) {
    co_return api::ToJson(co_await sync::ShowGrid(fleet, syncers, snapshotter, caller));
  }
  base::Task<api::Json> Placement(const ComputedRequest& caller) const {
    co_return api::ToJson(sync::ShowPlacement(fleet, caller));
  }
  base::Task<api::Json> Plan(const ComputedRequest& caller) {
    const auto slot = TakeSlot();
    co_return api::ToJson(co_await sync::MakePlan(registry, fleet, syncers, manager.GetScheduler(), caller));
  }
  base::Task<api::Json> Verification(const ComputedRequest& caller) {
    const auto slot = TakeSlot();
    co_return api::ToJson(co_await sync::Verify(fleet, syncers, caller));
  }
  base::Task<> Metrics(base::Exposition& page) {
    return sync::WriteFleetMetrics(fleet, syncers, snapshotter, page);
  }

  // Each plan or verification opens connections of its own, and makes the members work.
  [[nodiscard]] base::Slots::Slot TakeSlot() {
    constexpr size_t kMostAtOnce = 8;
    if (checks.InUse() >= kMostAtOnce) throw server::TooManyRequests();
    return checks.Take();
  }

  registry::Registry& registry;
  base::Clock& clock;
  const sync::Manager& manager;
  const sync::Fleet& fleet = manager.GetFleet();
  const sync::MemberSyncers& syncers = manager.GetSyncers();
  sync::StatusSnapshotter snapshotter{fleet, syncers, manager.GetSources()};
  base::Slots checks;
};

FleetEndpoints::FleetEndpoints(server::Api& handler, registry::Registry& registry, base::Clock& clock,
                               const sync::Manager& manager)
    : parts_(new Parts{registry, clock, manager}) {
  handler.AddComputed("GET", std::string(api::kDeliveriesPath),
                      std::bind_front(&Parts::Deliveries, parts_.get()));
  handler.AddComputed("GET", std::string(api::kGridPath), std::bind_front(&Parts::Grid, parts_.get()));
  handler.AddComputed("GET", std::string(api::kPlacementPath),
                      std::bind_front(&Parts::Placement, parts_.get()));
  handler.AddComputed("POST", std::string(api::kPlansPath), std::bind_front(&Parts::Plan, parts_.get()));
  handler.AddComputed("GET", std::string(api::kVerificationPath),
                      std::bind_front(&Parts::Verification, parts_.get()));
  handler.AddMetrics(std::bind_front(&Parts::Metrics, parts_.get()));
}

FleetEndpoints::~FleetEndpoints() = default;

}  // namespace kubefed::cli
