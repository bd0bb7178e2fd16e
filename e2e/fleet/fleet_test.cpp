// Fleets too large to run on real API servers. Their members are light ones.
#include "e2e/bench/fleet.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "e2e/harness/fault_proxy.h"
#include "e2e/harness/os/wait.h"

namespace kubefed::e2e {
namespace {

TEST(LargeFleet, OneMemberOfFiftyThatNeverAnswersHoldsNoEditUpAndCostsLittle) {
  constexpr size_t kObjects = 50;
  const LightFleet fleet(50);
  FaultProxy proxy(fleet.members[0].endpoint);
  fleet.PatchCluster(
      0,
      fmt::format(
          R"({{"spec": {{"serverAddressByClientCIDRs": [{{"clientCIDR": "0.0.0.0/0", "serverAddress": "{}"}}]}}}})",
          proxy.Endpoint().server));
  const Objects objects = fleet.Federated(Shape::Secret());
  Drive(*fleet.hub, kObjects, [&](size_t i) { return objects.Create(i, 0); });
  fleet.AwaitDelivery();

  proxy.Hang();
  Arrivals others(Servers(fleet.members).subspan(1), objects);
  constexpr int kTurns = 10;
  const size_t before = proxy.Requests().size();
  for (int turn = 1; turn <= kTurns; ++turn) {
    Drive(*fleet.hub, kObjects, [&](size_t i) { return objects.Patch(i, turn); });
    others.Await(turn, kObjects);
  }
  EXPECT_LE(proxy.OpenConnections(), 24 + 2) << "with the watch on the Lease, and a second probe";
  EXPECT_LE(proxy.Requests().size() - before, 2 * kObjects) << "its edits are merged, not queued";

  Arrivals returned(Servers(fleet.members).first(1), objects);
  proxy.Heal();
  returned.Await(kTurns, kObjects);
}

TEST(LargeFleet, MemoryFollowsTheObjectsAndARestartAddsNone) {
  LightFleet fleet(2);
  const double empty = ResidentMib(fleet.hub_processes);
  size_t total = 0;
  for (const auto& [shape, count] :
       {std::pair(Shape::Deployment(), 2000), {Shape::Ingress(), 4000}, {Shape::Secret(), 6000}}) {
    const Objects objects = fleet.Federated(shape);
    Drive(*fleet.hub, count, [&](size_t i) { return objects.Create(i, 0); });
    total += count;
  }
  fleet.AwaitDelivery();
  Settle(fleet.hub_processes);
  const double filled = ResidentMib(fleet.hub_processes);
  EXPECT_LE(1024 * (filled - empty) / static_cast<double>(total), 16) << "KiB for each object";

  fleet.federation.KillHub();
  fleet.federation.StartHub();
  fleet.AwaitDelivery();
  const Pids restarted{fleet.federation.HubPid()};
  Settle(restarted);
  EXPECT_LE(ResidentMib(restarted), 1.1 * filled);
}

}  // namespace
}  // namespace kubefed::e2e
