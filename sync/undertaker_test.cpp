#include "sync/undertaker.h"

#include <gmock/gmock.h>

#include "federation/api/yaml.h"
#include "federation/base/manual_scheduler.h"
#include "federation/registry/writer.h"
#include "federation/store/memory_store.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

TEST(Undertaker, KeepsATombstoneWhileAnEarlierLeadersCreateMayLand) {
  base::ManualScheduler clock;
  store::MemoryStore store(clock);
  registry::Registry registry(store, clock);
  clock.Run(registry.Open());
  const api::Key key = {"configmaps", "default", "late"};
  clock.Run(
      registry.Edit(key, [](api::Json& map) { map = api::ParseYaml("{apiVersion: v1, kind: ConfigMap}"); }));
  clock.Run(registry.Writes().Delete({.key = key}));

  Catalog catalog;
  const Lanes lanes;
  Undertaker undertaker(registry, clock, catalog, lanes);
  catalog.Bury(registry.Tombstones().at(0), clock.Now());
  undertaker.Notice(catalog.Find(key));
  registry.KeepTombstonesUntil(clock.Now() + 1h);
  clock.Advance(59min);
  EXPECT_EQ(registry.Tombstones().size(), 1);
  clock.Advance(2min);
  EXPECT_EQ(registry.Tombstones().size(), 0);
}

}  // namespace
}  // namespace kubefed::sync
