#pragma once

#include <set>

#include "e2e/simulation/model_fleet.h"

namespace kubefed::e2e {

// A hub is backed up, goes on being used, and is restored elsewhere. The old hub keeps running or comes back,
// and in the end takes its members back.
class RestoreWorld final : public ModelFleet {
 public:
  explicit RestoreWorld(uint64_t seed) : ModelFleet(seed) {}
  std::vector<std::string> Run() override;

 private:
  void HubChanged(const registry::Change& /*change*/) override {}
  void MemberChanged(const std::string& name, const registry::Change& change) override;
  void HubSends(const std::string& sender, const std::string& member,
                const client::Request& request) override;

  void Use(Hub& used);
  void Disturb();
  void Restore(const store::MemoryStore& backup);
  void Resume(Hub& resumed, const std::string& member);
  void NoteRestoredState();
  void CheckConverged(Hub& active, Hub& superseded);
  void Require(bool holds, std::string_view promise);

  int turn_ = 0;
  std::optional<store::MemoryStore> restored_store_;
  std::optional<Hub> restored_;
  base::Instant old_hub_started_;
  std::set<std::string> resumed_;
  // By member, from when the restored hub's Lease was written until the old hub is resumed.
  std::map<std::string, base::Instant> taken_over_;
  // A member and a name that the restored hub has selected for it at some time, or has deleted.
  std::set<std::pair<std::string, std::string>> may_delete_;
  std::vector<std::string> broken_;
};

}  // namespace kubefed::e2e
