#pragma once

#include "e2e/simulation/model_member.h"
#include "federation/base/manual_clock.h"
#include "sync/manager/manager.h"

namespace kubefed::e2e {

// The real registry and sync controller, three model members, and a clock, all driven by one seed.
class ModelFleet {
 public:
  virtual ~ModelFleet() = default;

  // Plays one history, and returns the promises that were broken.
  virtual std::vector<std::string> Run() = 0;
  // Every action and every change in a member, with its time. One seed gives one transcript.
  [[nodiscard]] const std::string& Transcript() const { return transcript; }

 protected:
  struct Hub {
    Hub(store::Store& store, base::Clock& clock) : registry(store, clock) {}
    registry::Registry registry;
    registry::Subscription changes;
    std::optional<sync::Manager> manager;
    std::optional<server::Api> api;
  };

  explicit ModelFleet(uint64_t seed) : clock(seed), hub_store(clock) {}

  virtual void HubChanged(const registry::Change& change) = 0;
  virtual void MemberChanged(const std::string& name, const registry::Change& change) = 0;

  // For each request but a GET, as it leaves the hub of that name.
  virtual void HubSends(const std::string& /*hub*/, const std::string& /*member*/,
                        const client::Request& /*request*/) {}

  // Starts the hub, and joins oslo, paris and tokyo, each with a `zone`.
  void Assemble();
  void RestartHub(base::Duration down_for);
  // The first hub is named "hub". Only its changes reach HubChanged.
  void StartHub(std::optional<Hub>& slot, store::Store& store, const std::string& name);
  void Heal();
  // `how` is "apply", "patch", "patch-status", "create" or "delete". A refusal is only recorded.
  void Write(std::string_view who, server::Api& api, const api::Key& key, const api::Json& body,
             std::string_view how);
  void PatchCluster(const std::string& name, const api::Json& patch);
  void Record(std::string_view who, std::string_view what, const api::Key& key = {},
              std::string_view detail = "");

  template <typename T>
  T Draw(std::initializer_list<T> choices) {
    return std::data(choices)[clock.Random() % choices.size()];
  }
  // Mostly briefly, so that actions overlap.
  void LetTimePass();

  base::ManualClock clock;
  std::string transcript;
  std::map<std::string, ModelMember> members;

 private:
  void Join(const std::string& name);

  std::vector<registry::Subscription> member_changes_;

 protected:
  store::MemoryStore hub_store;
  std::optional<Hub> hub;
};

// An object with one field.
[[nodiscard]] api::Json At(api::JsonPath path, api::Json value);

}  // namespace kubefed::e2e
