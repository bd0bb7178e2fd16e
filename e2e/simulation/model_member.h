#pragma once

#include "federation/client/transport.h"
#include "federation/server/api.h"
#include "federation/store/memory_store.h"

namespace kubefed::e2e {

// As an administrator.
base::Task<server::Response> Ask(server::Api& api, const client::Request& request);

// A member for the simulation: our own API server, behind a network that misbehaves on demand.
class ModelMember {
 public:
  // The longest that a request can be under way, as kube-apiserver has it.
  static constexpr base::Duration kLongestDelay = std::chrono::seconds(60);

  explicit ModelMember(base::Clock& clock);

  [[nodiscard]] std::unique_ptr<client::Transport> Connect(
      std::function<void(const client::Request&)> on_write);

  // Requests and watches get no answer.
  void Partition(bool partitioned);
  // The share of requests that are refused, lost, delayed or cut.
  void SetFaultPercent(unsigned percent) { fault_percent_ = percent; }

  // Whether the last write came after its sender had stopped waiting, which no sender can guard against.
  [[nodiscard]] bool LastWriteWasLate() const { return last_write_was_late_; }
  [[nodiscard]] size_t Writes() const { return writes_; }
  [[nodiscard]] registry::Registry& Registry() { return registry_; }
  [[nodiscard]] const registry::Registry& Registry() const { return registry_; }
  [[nodiscard]] server::Api& Api() { return *api_; }
  base::Task<> Open();

 private:
  class Wire;
  enum class Fate { kServed, kThrottled, kServerError, kRequestLost, kReplyLost, kLate };

  base::Task<client::Response> Exchange(client::Request request);
  base::Task<> Serve(client::Request request, base::Duration delay,
                     std::function<void(server::Response)> reply);
  base::Task<> Pump(server::Stream& stream, const client::Request& request,
                    std::function<void(client::Response)> end);
  base::Task<> Converse(const client::Request& request, std::function<void(client::Response)> end);
  base::Task<> TimeOut(base::Duration timeout, std::function<void(client::Response)> end);
  Fate DrawFate();
  base::Duration Latency();

  base::Clock& clock_;
  store::MemoryStore store_;
  registry::Registry registry_;
  std::optional<server::Api> api_;
  bool partitioned_ = false;
  unsigned fault_percent_ = 0;
  size_t writes_ = 0;
  bool last_write_was_late_ = false;
  // Requests outlive the hub that sent them.
  base::TaskGroup in_flight_;
};

}  // namespace kubefed::e2e
