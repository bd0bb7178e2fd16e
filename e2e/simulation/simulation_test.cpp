#include <cstdlib>

#include <gtest/gtest.h>

#include "e2e/simulation/world.h"
#include "federation/base/log.h"

namespace kubefed::e2e {
namespace {

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* value = secure_getenv(name);
  return value ? std::stoull(value) : otherwise;
}

// SEEDS=100000 runs more. FIRST_SEED=N SEEDS=1 replays one.
TEST(Simulation, KeepsThePromisesInEveryHistory) {
  base::SetLogLevel(base::LogLevel::kError);
  const uint64_t first = Setting("FIRST_SEED", 1);
  for (uint64_t seed = first; seed < first + Setting("SEEDS", 1000); ++seed) {
    World world(seed);
    const std::vector<std::string> broken = world.Run();
    ASSERT_TRUE(broken.empty()) << world.Transcript() << "seed " << seed << ": " << broken.front();
  }
}

TEST(Simulation, ReplaysASeed) {
  base::SetLogLevel(base::LogLevel::kError);
  const auto transcript = [](uint64_t seed) {
    World world(seed);
    world.Run();
    return world.Transcript();
  };
  EXPECT_EQ(transcript(7), transcript(7));
  EXPECT_NE(transcript(7), transcript(8));
}

}  // namespace
}  // namespace kubefed::e2e
