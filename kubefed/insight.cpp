#include "kubefed/insight.h"

#include <functional>

#include "sync/fleet_metrics.h"
#include "sync/grid.h"
#include "sync/preview.h"
#include "sync/verification.h"

namespace kubefed::cli {

using registry::Inquiry;

struct Insight::Parts {
  base::Task<api::Json> Deliveries(const Inquiry& inquiry) const {
    co_return api::ToJson(co_await controller.Deliveries(inquiry.query, inquiry.may_get));
  }
  base::Task<api::Json> Grid(const Inquiry& inquiry) {
    co_return api::ToJson(co_await sync::ShowGrid(fleet, lanes, surveyor, inquiry));
  }
  base::Task<api::Json> Placement(const Inquiry& inquiry) const {
    co_return api::ToJson(sync::ShowPlacement(fleet, inquiry));
  }
  base::Task<api::Json> Plan(const Inquiry& inquiry) const {
    const auto turn = TakeTurn();
    co_return api::ToJson(co_await sync::Preview(registry, fleet, lanes, controller.GetConductor(), inquiry));
  }
  base::Task<api::Json> Verification(const Inquiry& inquiry) const {
    const auto turn = TakeTurn();
    co_return api::ToJson(co_await sync::Verify(fleet, lanes, inquiry));
  }
  base::Task<> Metrics(base::Exposition& page) {
    return sync::WriteFleetMetrics(fleet, lanes, surveyor, page);
  }

  // Each plan or verification opens connections of its own, and makes the members work.
  [[nodiscard]] std::shared_ptr<int> TakeTurn() const {
    constexpr int kMostAtOnce = 8;
    if (turns.use_count() > kMostAtOnce) throw server::TooManyRequests();
    return turns;
  }

  registry::Registry& registry;
  base::Scheduler& scheduler;
  const sync::Controller& controller;
  const sync::Fleet& fleet = controller.GetFleet();
  const sync::Lanes& lanes = controller.GetLanes();
  sync::Surveyor surveyor{fleet, lanes, controller.GetSources()};
  std::shared_ptr<int> turns = std::make_shared<int>();
};

Insight::Insight(server::Api& handler, registry::Registry& registry, base::Scheduler& scheduler,
                 const sync::Controller& controller)
    : parts_(new Parts{registry, scheduler, controller}) {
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

Insight::~Insight() = default;

}  // namespace kubefed::cli
