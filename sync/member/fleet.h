#pragma once

#include <functional>

#include "federation/base/metrics.h"
#include "federation/base/slots.h"
#include "federation/client/transport.h"
#include "sync/desired/renderer.h"
#include "sync/reconciler/reconcile_result.h"

namespace kubefed::sync {

struct SentKind {
  std::string api_version;
  bool namespaced = true;
};
// By resource.
using SentKinds = std::map<std::string, SentKind, std::less<>>;

// What all members' syncers are given, and where they send their reports.
struct Fleet {
  const Federation& federation;
  const DesiredState& desired_state;
  Renderer& renderer;
  base::Clock& clock;
  client::Connector connect;
  // The kinds that the syncers watch.
  SentKinds kinds;
  size_t syncers = 0;
  // The UID of the hub's federation-system, which names its Lease.
  std::string hub_id;
  // Each syncer holds one while it has a reconcile under way.
  base::Slots busy;
  base::Histogram delivery_times;

  // The member's MemberHealth may have changed.
  std::move_only_function<void(const std::string& cluster)> on_health;
  // The MemberReport may have changed for every object, or for one.
  std::move_only_function<void()> on_all_copies;
  std::move_only_function<void(const DesiredObject& desired)> on_copy;
  std::move_only_function<void(const DesiredObject& desired)> on_dropped_fields;
  std::move_only_function<void(const DesiredObject& desired, const std::string& cluster,
                               const SyncStatus& problem)>
      on_problem;
};

}  // namespace kubefed::sync
