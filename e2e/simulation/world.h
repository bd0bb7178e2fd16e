#pragma once

#include "e2e/simulation/model_fleet.h"
#include "e2e/simulation/referee.h"

namespace kubefed::e2e {

// Users of the hub and of the members, who work on a few names at random, among faults.
class World final : public ModelFleet {
 public:
  explicit World(uint64_t seed) : ModelFleet(seed), referee_(clock, members) {}

  std::vector<std::string> Run() override;

 private:
  void HubChanged(const registry::Change& change) override { referee_.HubChanged(change); }
  void MemberChanged(const std::string& name, const registry::Change& change) override;

  void UseHub();
  void Meddle(const std::string& name, ModelMember& member);
  void Disturb(const std::string& name, ModelMember& member);
  void Calm();
  api::Delivery StatusOf(const api::Key& key);
  api::Key DrawKey();
  api::Json NewObject(const api::Key& key);

  int turn_ = 0;
  Referee referee_;
};

}  // namespace kubefed::e2e
