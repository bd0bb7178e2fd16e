#include "kubefed/insight.h"

#include <functional>

namespace kubefed::cli {

using registry::Inquiry;

struct Insight::Parts {
  base::Task<api::Json> Deliveries(const Inquiry& inquiry) const {
    co_return api::ToJson(controller.Deliveries(inquiry.query, inquiry.may_get));
  }

  registry::Registry& registry;
  base::Scheduler& scheduler;
  const sync::Controller& controller;
};

Insight::Insight(server::Api& handler, registry::Registry& registry, base::Scheduler& scheduler,
                 const sync::Controller& controller)
    : parts_(new Parts{registry, scheduler, controller}) {
  handler.AddComputed("GET", std::string(api::kDeliveriesPath),
                      std::bind_front(&Parts::Deliveries, parts_.get()));
}

Insight::~Insight() = default;

}  // namespace kubefed::cli
