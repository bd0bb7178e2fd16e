#pragma once

#include "federation/registry/computed_request.h"
#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// What a Reconciler did when all its writes were dry runs.
struct DryRunResult {
  Action action = Action::kNone;
  bool writes = false;
  // A container that holds the member's own objects, and so would be released.
  bool must_stay = false;
  bool autoscaled = false;
  // The member drops declared fields, which `problem` names.
  bool lacks_fields = false;
  std::optional<SyncStatus> problem;
  // Its message is fit to show.
  std::optional<api::Status> failure;
  // The member's object and what it would become. Show neither unless it is our copy.
  api::Json live;
  api::Json result;
};

// A connection to a member, beside its syncer's, on which every write is a dry run. After the deadline, or
// once the member has failed to answer, nothing more is sent.
class DryRunTransport final : public client::Transport {
 public:
  // `syncer` is null for a cluster that is no member.
  DryRunTransport(const Fleet& fleet, const MemberSyncer* syncer, base::Instant deadline);

  // Why the member is not being asked. Empty while it is.
  [[nodiscard]] const std::string& Obstacle() const { return obstacle_; }
  // Empty unless the syncer watches the resource.
  [[nodiscard]] std::string ServedVersion(const std::string& resource) const;
  base::Task<client::Response> Send(client::Request request) override;

  // Reads the member's object afresh, and supposes that its Namespace, definition or role has arrived.
  base::Task<DryRunResult> DryRun(const DesiredState& desired_state, Renderer& renderer,
                                  const api::Cluster& cluster, DesiredObjectPtr desired);

 private:
  base::Task<DryRunResult> Attempt(const DesiredState& desired_state, Renderer& renderer,
                                   const api::Cluster& cluster, const DesiredObjectPtr& desired);

  const Fleet& fleet_;
  base::Instant deadline_;
  std::string obstacle_;
  api::StringMap served_versions_;
  // As in UnconfirmedCopies.
  std::set<api::Key> unconfirmed_;
  std::unique_ptr<client::Transport> connection_;
};

[[nodiscard]] client::Request AsDryRun(client::Request request);

inline constexpr size_t kMembersAtOnce = 16;
inline constexpr size_t kDryRunsAtOnce = 8;  // In each.

[[nodiscard]] base::Instant DeadlineOf(const registry::ComputedRequest& caller, base::Instant now);
// Null if there is none.
[[nodiscard]] const MemberSyncer* FindSyncer(const MemberSyncers& syncers, std::string_view cluster);
// Runs `work` for each index below `count`, `width` at a time.
base::Task<> ForEach(size_t count, size_t width, std::function<base::Task<>(size_t)> work);

}  // namespace kubefed::sync
