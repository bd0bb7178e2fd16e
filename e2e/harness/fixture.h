#pragma once

#include <gmock/gmock.h>

#include "e2e/harness/fault_proxy.h"
#include "e2e/harness/federation.h"
#include "e2e/harness/os/wait.h"

namespace kubefed::e2e {

// Each test gets a new federation with no members, and fails if the hub has crashed or cannot stop cleanly.
//
//   class Placement : public FederationTest {};
//   TEST_F(Placement, FollowsTheSelector) {
//     const auto members = JoinMembers({"region=eu", "region=us"});
//     fed.Apply(manifest);
//     Eventually("the copy arrives", [&] { return members[0]->Api().Has(path); });
//   }
class FederationTest : public testing::Test {
 protected:
  // Joins one of the SharedMembers for each set of labels. Call it once in a test.
  std::vector<Member*> JoinMembers(const std::vector<std::string>& labels) {
    std::vector<Member*> members = SharedMembers(labels.size());
    for (size_t i = 0; i < labels.size(); ++i) fed.Join(*members[i], labels[i]);
    return members;
  }

  void TearDown() override {
    EXPECT_NO_THROW(fed.StopHub());
    if (HasFailure()) std::cout << "The hub's log:\n" << fed.HubLog();
  }

  Federation fed;
};

}  // namespace kubefed::e2e
