// Slips at the command line.
#include "e2e/membership.h"

namespace kubefed::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

using Slips = MembershipTest;

TEST_F(Slips, AnEmptyFlagDoesNotMeanEverything) {
  EXPECT_THAT(Refusal({"credentials", "ada", "--role", "edit", "-n", ""}),
              HasSubstr("--namespace: it is empty"));
  EXPECT_THAT(fed.Kubectl({"get", "clusterrolebindings", "-o", "name"}), Not(HasSubstr("ada")));
  for (const std::string flag : {"--credentials-kubeconfig", "--namespaces", "--context"})
    EXPECT_THAT(Refusal({"join", "oslo", flag, ""}), HasSubstr(flag + ": it is empty"));
  EXPECT_FALSE(fed.Hub().Has(kOsloCluster));
}

TEST_F(Slips, ANamespaceThatWouldLimitNothingIsRefused) {
  EXPECT_THAT(Refusal({"join", "oslo", "--namespace", "default"}), HasSubstr("give --namespaces"));
  EXPECT_FALSE(fed.Hub().Has(kOsloCluster));
  EXPECT_THAT(Refusal({"-n", "shop", "unjoin", "oslo", "--delete-copies"}),
              HasSubstr("unjoin cannot be limited to a namespace"));
}

TEST_F(Slips, ABadDurationShowsGoodOnes) {
  EXPECT_THAT(Refusal({"status", "--timeout", "soon"}),
              HasSubstr(R"(--timeout: "soon" is not a duration such as 90s)"));
}

TEST_F(Slips, AMistypedNameIsNotReportedAsRemoved) {
  EXPECT_THAT(fed.Try({"kubefed", "unjoin", "olso"}).err, HasSubstr("the hub has neither"));
  EXPECT_THAT(fed.Try({"kubefed", "destroy", "felet"}).err, HasSubstr("felet: it does not exist"));
}

TEST_F(Slips, EachCommandSaysWhyItFindsNoHub) {
  const std::vector<Arguments> commands = {
      {"status"}, {"plan", "unjoin", "oslo"}, {"dashboard"}, {"pause", "oslo"}, {"drain", "oslo"}};
  for (Arguments command : commands) {
    command.insert(command.end(), {"--context", "oslo"});
    EXPECT_THAT(Refusal(command), HasSubstr("is not a federation's hub")) << command[0];
  }
  EXPECT_THAT(Refusal({"status", "secret/absent"}), HasSubstr(R"(secrets "absent" not found)"));
  fed.Kubefed({"stop"});
  for (const Arguments& command : commands)
    EXPECT_THAT(Refusal(command), HasSubstr("`kubefed init NAME` starts it")) << command[0];
  EXPECT_THAT(Refusal({"credentials", "ada", "--role", "view"}), HasSubstr("`kubefed init NAME` starts it"));
}

}  // namespace
}  // namespace kubefed::e2e
