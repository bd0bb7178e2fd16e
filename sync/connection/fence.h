#pragma once

#include <optional>

#include "federation/api/cluster.h"
#include "sync/connection/reflector.h"

namespace kubefed::sync {

// The Lease in which a hub records its epoch, in each namespace that holds one. The first that can be read
// counts.
[[nodiscard]] std::vector<api::Key> LeaseKeys(const api::Cluster& cluster, std::string_view hub_id);
// Zero for no Lease.
[[nodiscard]] int64_t EpochOfLease(const api::Json& lease);

// Keeps two hubs of one federation from both writing to a member. A restored hub records its epoch in a Lease
// there before its first write, and a hub that sees a higher epoch than its own writes nothing more. A hub
// that was never restored only watches.
class Fence final : Reflector::Handler {
 public:
  enum class State {
    // The Lease has not been read, or its watch is broken.
    kUnknown,
    // This hub has the higher epoch, and has yet to record it.
    kTakingOver,
    kOpen,
    kSuperseded,
  };

  // `changed` runs from the event loop after the state may have changed.
  Fence(client::Transport& transport, base::Clock& clock, const api::Cluster& cluster, std::string hub_id,
        std::function<void()> changed);

  void OnClusterChanged() { wake_.Notify(); }

  [[nodiscard]] State GetState() const;
  // The highest epoch that the Lease has shown.
  [[nodiscard]] int64_t HighestSeen() const { return highest_seen_; }
  [[nodiscard]] bool IsStarting() const { return reflector_->State() == ReflectorState::kStarting; }
  [[nodiscard]] bool IsWatching() const { return reflector_->State() == ReflectorState::kLive; }
  // Why the Lease cannot be read or written, if that holds writes back.
  [[nodiscard]] std::optional<api::Status> Failure() const;

 private:
  class Listing;

  base::Task<> Run();
  void WatchNext();
  base::Task<> TakeOver();
  void OnSeen(const api::Json& lease);
  [[nodiscard]] bool CannotRead() const;

  std::unique_ptr<Reflector::Listing> StartListing(const Reflector& reflector) override;
  void Changed(const Reflector& reflector, const api::Json& object, bool deleted) override;
  void StateChanged(const Reflector& /*reflector*/) override { wake_.Notify(); }
  void InterruptionChanged(const Reflector& /*reflector*/) override { wake_.Notify(); }
  [[nodiscard]] bool AwaitsKind(const Reflector& /*reflector*/) const override { return false; }

  client::Transport& transport_;
  base::Clock& clock_;
  const api::Cluster& cluster_;
  std::string hub_id_;
  std::function<void()> changed_;
  std::vector<api::Key> keys_;
  // How many of the keys have been tried. The last of those is being watched.
  size_t tried_ = 0;
  int64_t epoch_ = 0;
  int64_t highest_seen_ = 0;
  std::string version_;  // Empty while there is no Lease.
  // The member does not let the hub write one, so it cannot be fenced.
  bool refused_ = false;
  std::optional<api::Status> write_failure_;
  base::Signal wake_;
  std::optional<Reflector> reflector_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
