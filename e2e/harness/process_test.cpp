#include "e2e/harness/os/process.h"

#include <csignal>

#include <gmock/gmock.h>

#include "e2e/harness/os/wait.h"
#include "e2e/harness/workstation.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Leaves a daemon in a session of its own, and prints its id.
const std::string kLeaveDaemon = "setsid sleep 600 & echo $!";

bool Exists(const std::string& pid) {
  return std::filesystem::exists("/proc/" + std::to_string(std::stoi(pid)));
}

TEST(Process, PassesInputEnvironmentOutputAndStatus) {
  const Output output = Process({{"sh", "-c", "cat; echo $WORD >&2; exit 3"}, {{"WORD", "hi"}}, "in"}).Wait();
  EXPECT_EQ(std::tuple(output.status, output.out, output.err), std::tuple(3, "in", "hi\n"));
  EXPECT_THAT([] { Process({{"no-such-program"}}).Succeed(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("No such file")));
  EXPECT_THAT([] { Process({{"sleep", "600"}}).Wait(10ms); },
              ThrowsMessage<std::runtime_error>(HasSubstr("did not end")));
}

TEST(Process, ADaemonLastsAsLongAsItsWorkstation) {
  std::optional<Workstation> workstation(std::in_place);
  const std::string daemon = workstation->Run({"sh", "-c", kLeaveDaemon});
  workstation->Run({"true"});
  EXPECT_TRUE(Exists(daemon));
  workstation.reset();
  EXPECT_FALSE(Exists(daemon));
}

TEST(ProcessDeathTest, ADaemonEndsWithATestThatIsKilled) {
  const std::string note = ScratchOnDisk() / "daemon";
  const auto leave_and_die = [&] {
    Process shell({{"sh", "-c", kLeaveDaemon}});
    base::WritePrivateFile(note, shell.Succeed());
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(leave_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_NO_THROW(Eventually("the daemon ends", [&] { return !Exists(base::ReadFile(note)); }));
}

}  // namespace
}  // namespace kubefed::e2e
