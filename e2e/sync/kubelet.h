#pragma once

#include <atomic>
#include <thread>

#include "e2e/harness/member.h"

namespace kubefed::e2e {

// Real workload controllers in a member, with one node, and a thread in the kubelet's place. A Pod whose
// image is "broken" never gets ready, or fails if it is a Job's; any other runs, or succeeds.
class Kubelet {
 public:
  explicit Kubelet(Member& member);

  // While held, Pods stay Pending.
  void Hold(bool held) { held_ = held; }
  // The Job Pods that have been run.
  [[nodiscard]] int Runs() const { return runs_; }

 private:
  void Tend(ApiClient& api);

  Process controllers_;
  std::atomic<bool> held_ = false;
  std::atomic<int> runs_ = 0;
  std::jthread thread_;
};

}  // namespace kubefed::e2e
