#pragma once

#include "sync/controller.h"
#include "sync/dns/reading.h"
#include "sync/dns/records.h"
#include "sync/dns/resolver.h"
#include "sync/lookout.h"

namespace kubefed::dns {

// Gathers what ComputeRecords needs from the hub's objects, the lanes and the members' EndpointSlices.
class Survey {
 public:
  struct Findings {
    Sites sites;
    std::vector<Claim> claims;
    // A member that has yet to be heard, if there is one.
    std::string unheard;
  };

  // `changed` is notified when the findings may have changed.
  Survey(registry::Registry& registry, base::EventLoop& loop, client::Connector connect,
         const sync::Controller& controller, const Zone& zone, base::Signal& changed);

  // Also starts the watches and look-ups that are needed now, and ends the others.
  [[nodiscard]] Findings Take();

 private:
  struct Front {
    std::string created;
    std::map<std::string, Backends> hosts;
  };
  class Round;

  void Notice(const api::Key& key, const api::ObjectPtr& object);

  registry::Registry& registry_;

  const sync::Controller& controller_;
  std::string zone_;
  base::Signal& changed_;
  // The Ingresses and Services that ask for a name.
  std::map<api::Key, Front> fronts_;
  // Services of type ExternalName, which never have endpoints.
  std::set<api::Key> external_;
  sync::Lookout slices_;
  Resolver resolver_;
  registry::Subscription changes_;
  registry::Subscription reports_;
};

}  // namespace kubefed::dns
