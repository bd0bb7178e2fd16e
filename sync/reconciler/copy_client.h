#pragma once

#include "federation/api/schema/field_set.h"
#include "federation/base/clock.h"
#include "sync/connection/autoscaler_cache.h"
#include "sync/reconciler/member_cache.h"

namespace kubefed::sync {

// What is needed to reconcile any copy in one member.
struct ReconcileContext {
  const Federation& federation;
  const api::Cluster& cluster;
  const DesiredState& desired_state;
  Renderer& renderer;
  MemberCache& cache;
  client::Transport& transport;
  const base::Clock& clock;
  // Null for a dry run, which then lists the member's autoscalers itself.
  AutoscalerCache* autoscalers = nullptr;
};

// Reads and writes one copy during one reconcile, and records each reply in the member's cache.
class CopyClient {
 public:
  // The member is known to serve the kind in `served_version`.
  CopyClient(const ReconcileContext& in, Copy& cached, std::string served_version);

  // Reads the member's object into Live.
  base::Task<> Read();
  // A server-side apply. Pass its reply to Accept.
  base::Task<api::Json> Apply(std::string body, bool dry_run = false);
  // Makes these fields ours in the member's managedFields, so that the next apply can prune them.
  base::Task<> TakeOwnership(api::FieldSet fields);
  // Both fail if the copy is no longer as `seen`.
  base::Task<> Delete(const ObservedCopy& seen);
  base::Task<> RemoveMarks(const ObservedCopy& seen);

  // Records that `held` is what the member has made of `config`, and reports the fields that it dropped. With
  // no `config`, the object was sent just as it was rendered.
  [[nodiscard]] ReconcileResult Accept(const api::Json& held, api::Json config = nullptr);
  // Whether the assignment is what was last written, so that to write it again undoes someone's edit.
  [[nodiscard]] bool RepeatsLastWrite() const;
  // Call it before every write that undoes someone else's. It counts the repair, or says when it may be made.
  [[nodiscard]] std::optional<ReconcileResult> BackOffFrom(std::string_view rivals);

  // Whether the hub has changed the assignment since the reconcile began.
  [[nodiscard]] bool IsAssignmentStale() const { return !CurrentAssignment().AsksTheSameAs(assignment); }
  // The body of a write that fails if the member's object is no longer Live.
  [[nodiscard]] std::string WithPreconditions(api::Json config) const;
  [[nodiscard]] std::string Path() const;
  // Null unless the member's object was read and is there.
  [[nodiscard]] const api::Json& Live() const { return live_; }
  [[nodiscard]] bool Wrote() const { return wrote_; }
  // A failure's message, fit for any user who may get the object: without details of the connection, or the
  // values of the Secret that the member was sent or holds.
  [[nodiscard]] std::string Redacted(const api::Status& failure) const;

  const ReconcileContext& context;
  Copy& copy;
  const DesiredObject& desired;
  // As it was when the reconcile began. It has no spec unless a copy is wanted.
  const Assignment assignment;

 private:
  [[nodiscard]] Assignment CurrentAssignment() const;

  std::string served_version_;
  std::string api_version_;
  api::Json live_;
  // The last body sent, if it is a Secret.
  std::string secret_sent_;
  bool wrote_ = false;
};

}  // namespace kubefed::sync
