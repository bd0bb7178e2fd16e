#pragma once

#include "sync/connection/member_watcher.h"
#include "sync/dns/reading.h"
#include "sync/dns/records.h"
#include "sync/dns/resolver.h"
#include "sync/manager/manager.h"

namespace kubefed::dns {

// Gathers what ComputeRecords needs from the hub's objects, the syncers and the members' EndpointSlices.
class InputCollector {
 public:
  struct Inputs {
    Sites sites;
    std::vector<Claim> claims;
    // A member whose state is not known yet, if there is one.
    std::string unknown_member;
  };

  // `changed` is notified when the findings may have changed.
  InputCollector(registry::Registry& registry, base::EventLoop& loop, client::Connector connect,
                 const sync::Manager& manager, const Zone& zone, base::Signal& changed);

  // Also starts the watches and look-ups that are needed now, and ends the others.
  [[nodiscard]] Inputs Take();

 private:
  struct NamedObject {
    std::string created;
    std::map<std::string, Backends> hosts;
  };
  class Round;

  void OnObjectChanged(const api::Key& key, const api::ObjectPtr& object);

  registry::Registry& registry_;

  const sync::Manager& manager_;
  std::string zone_;
  base::Signal& changed_;
  // The Ingresses and Services that ask for a name.
  std::map<api::Key, NamedObject> named_objects_;
  // Services of type ExternalName, which never have endpoints.
  std::set<api::Key> external_;
  sync::MemberWatcher slices_;
  Resolver resolver_;
  registry::Subscription changes_;
  registry::Subscription reports_;
};

}  // namespace kubefed::dns
