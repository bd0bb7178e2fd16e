#pragma once

#include "e2e/simulation/referee.h"
#include "federation/base/manual_scheduler.h"
#include "sync/controller.h"

namespace kubefed::e2e {

// One seeded history: the real registry and sync controller, three model members, and users and faults
// drawn at random.
class World {
 public:
  explicit World(uint64_t seed);

  // Returns the promises that were broken.
  std::vector<std::string> Run();
  // Every action and every change in a member, with its time. One seed gives one transcript.
  [[nodiscard]] const std::string& Transcript() const { return transcript_; }

 private:
  struct Hub {
    Hub(store::Store& store, base::Scheduler& scheduler) : registry(store, scheduler) {}
    registry::Registry registry;
    registry::Subscription changes;
    std::optional<sync::Controller> controller;
    std::optional<server::Api> api;
  };

  void StartHub();
  void Join(const std::string& name);
  void UseHub();
  void Meddle(const std::string& name, ModelMember& member);
  void Disturb(const std::string& name, ModelMember& member);
  void Calm();
  void Write(std::string_view who, server::Api& api, const api::Key& key, const api::Json& body, std::string_view how);
  api::Delivery StatusOf(const api::Key& key);

  api::Key DrawKey();
  api::Json NewObject(const api::Key& key);
  template <typename T>
  T Draw(std::initializer_list<T> choices) {
    return std::data(choices)[scheduler_.Random() % choices.size()];
  }
  void Record(std::string_view who, std::string_view what, const api::Key& key = {}, std::string_view detail = "");

  base::ManualScheduler scheduler_;
  std::string transcript_;
  int turn_ = 0;
  std::map<std::string, ModelMember> members_;
  Referee referee_;
  std::vector<registry::Subscription> member_changes_;
  store::MemoryStore store_;
  std::optional<Hub> hub_;
};

}  // namespace kubefed::e2e
