#include <cstdlib>

#include <gtest/gtest.h>

#include "e2e/simulation/restore_world.h"
#include "e2e/simulation/workload_world.h"
#include "e2e/simulation/world.h"
#include "federation/base/log.h"

namespace kubefed::e2e {
namespace {

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* value = secure_getenv(name);
  return value ? std::stoull(value) : otherwise;
}

template <typename Fleet>
class Simulation : public testing::Test {
 protected:
  Simulation() { base::SetLogLevel(base::LogLevel::kError); }
};
using Fleets = testing::Types<World, WorkloadWorld, RestoreWorld>;
TYPED_TEST_SUITE(Simulation, Fleets);

// SEEDS=100000 runs more. FIRST_SEED=N SEEDS=1 replays one.
TYPED_TEST(Simulation, KeepsThePromisesInEveryHistory) {
  const uint64_t first = Setting("FIRST_SEED", 1);
  for (uint64_t seed = first; seed < first + Setting("SEEDS", 400); ++seed) {
    TypeParam fleet(seed);
    const std::vector<std::string> broken = fleet.Run();
    ASSERT_TRUE(broken.empty()) << fleet.Transcript() << "seed " << seed << ": " << broken.front();
  }
}

TYPED_TEST(Simulation, ReplaysASeed) {
  const auto transcript = [](uint64_t seed) {
    TypeParam fleet(seed);
    fleet.Run();
    return fleet.Transcript();
  };
  EXPECT_EQ(transcript(7), transcript(7));
  EXPECT_NE(transcript(7), transcript(8));
}

}  // namespace
}  // namespace kubefed::e2e
