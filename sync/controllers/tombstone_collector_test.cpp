#include "sync/controllers/tombstone_collector.h"

#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/base/manual_clock.h"
#include "federation/registry/writer.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

TEST(TombstoneCollector, KeepsATombstoneWhileAnEarlierLeadersCreateMayLand) {
  base::ManualClock clock;
  store::MemoryStore store(clock);
  registry::Registry registry(store, clock);
  clock.Run(registry.Open());
  const api::Key key = {"configmaps", "default", "late"};
  clock.Run(
      registry.Edit(key, [](api::Json& map) { map = api::ParseYaml("{apiVersion: v1, kind: ConfigMap}"); }));
  clock.Run(registry.Writes().Delete({.key = key}));

  DesiredState desired_state;
  const MemberSyncers syncers;
  TombstoneCollector collector(registry, clock, desired_state, syncers);
  desired_state.AddTombstone(registry.Tombstones().at(0), clock.Now());
  collector.OnObjectChanged(desired_state.Find(key));
  registry.KeepTombstonesUntil(clock.Now() + 1h);
  clock.Advance(59min);
  EXPECT_EQ(registry.Tombstones().size(), 1);
  clock.Advance(2min);
  EXPECT_EQ(registry.Tombstones().size(), 0);
}

}  // namespace
}  // namespace kubefed::sync
