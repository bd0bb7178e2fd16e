#pragma once

#include <memory>

#include "federation/api/delivery.h"
#include "federation/registry/registry.h"
#include "sync/connection/members.h"
#include "sync/member/member_syncer.h"

namespace kubefed::sync {

class Scheduler;
class Sources;

struct CopyReport {
  std::string cluster;
  // Its syncer has only just started, so nothing is known yet.
  bool listing = false;
  // The member's. Null while it is silent or has no copy.
  api::Json status;
};

// Keeps the members' copies in step with an open registry, for as long as it exists. It also checks the
// federation's annotations on every write.
class Manager {
 public:
  Manager(registry::Registry& registry, base::Clock& clock, client::Connector connect, Federation federation);
  ~Manager();

  [[nodiscard]] std::vector<Member> ListMembers() const;
  // One for each cluster that the object selects.
  [[nodiscard]] std::vector<CopyReport> ReportsOf(const api::Key& key) const;
  // The observer runs soon after those may have changed.
  [[nodiscard]] registry::Subscription ObserveReports(std::function<void(const api::Key&)> observer) const;
  // The reply at api::kDeliveriesPath.
  base::Task<api::DeliveryReport> Deliveries(api::StringMap query,
                                             std::function<bool(const api::Key&)> may_get) const;
  [[nodiscard]] const Epoch& GetEpoch() const;

  // For what reports on the fleet.
  [[nodiscard]] const Fleet& GetFleet() const;
  [[nodiscard]] const MemberSyncers& GetSyncers() const;
  [[nodiscard]] const Sources& GetSources() const;
  [[nodiscard]] const Scheduler& GetScheduler() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kubefed::sync
