#pragma once

#include <set>

#include "e2e/simulation/model_fleet.h"

namespace kubefed::e2e {

// One divided Deployment, among scalings, drains, outages and crashes. In every other history it is also
// rolled out in waves, oslo first and tokyo last, and some of its images are broken.
class WorkloadWorld final : public ModelFleet {
 public:
  explicit WorkloadWorld(uint64_t seed) : ModelFleet(seed), staged_(seed % 2 == 0) {}

  std::vector<std::string> Run() override;

 private:
  void HubChanged(const registry::Change& change) override;
  void MemberChanged(const std::string& name, const registry::Change& change) override;

  void Step();
  void Declare();
  void SetDraining(const std::string& name, bool draining);
  // In the place of a member's controllers and kubelets.
  base::Task<> RunPods(std::string name, api::ObjectPtr deployment);
  void CheckWaves(const std::string& name, const std::string& image);
  void CheckScaleDown(const std::string& name, const api::Json& before);
  void CheckFailover();
  [[nodiscard]] std::vector<int64_t> Shares() const;
  void Require(bool holds, std::string_view promise);

  bool staged_;
  int64_t total_ = 6;
  std::string image_ = "good-0";
  // The totals that were asked for, by when each was replaced.
  std::map<base::Instant, int64_t> earlier_totals_;
  std::map<std::string, int64_t> first_total_of_image_;
  std::set<std::string> ever_drained_;
  // When each member was first healthy with each image.
  std::map<std::pair<std::string, std::string>, base::Instant> healthy_since_;
  std::map<std::string, base::Instant> last_gain_;
  std::map<std::string, base::Instant> last_write_;
  std::vector<std::string> broken_;
  base::TaskGroup pods_;
};

}  // namespace kubefed::e2e
