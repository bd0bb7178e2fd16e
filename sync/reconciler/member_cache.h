#pragma once

#include <unordered_map>

#include "federation/api/delivery.h"
#include "sync/desired/epoch.h"
#include "sync/desired/renderer.h"
#include "sync/policy/decide.h"
#include "sync/reconciler/observed_copy.h"
#include "sync/reconciler/reconcile_result.h"
#include "sync/reconciler/repair_backoff.h"

namespace kubefed::sync {

// How a Job's copy left the member.
struct RemovedJob {
  std::string source_uid;
  StatusReportPtr report;
  // A watch showed it to the end, so the report is its last.
  bool witnessed = false;
};

// One name in one member.
struct Copy {
  DesiredObjectPtr desired;
  std::optional<ObservedCopy> observed;
  // The resourceVersion at which it was last seen to go. Older events are ignored.
  std::string gone_at;
  std::unique_ptr<SyncStatus> problem;
  std::unique_ptr<RemovedJob> removed_job;
  // The id of the object that it waits for, or zero.
  uint64_t waits_for = 0;
  // The digest of what was last written to it, or for the member's own Namespace, last found there. To write
  // the same again is a repair.
  uint64_t settled_digest = 0;
  // When the work that is outstanding was queued, or zero if there is none.
  base::Instant queued;
  uint8_t failures = 0;
  // The watch may not show the truth, so read it before anything else.
  bool needs_read = false;
  // An apply is on its way.
  bool applying = false;
  // Read it, although nothing suggests drift.
  bool needs_audit = false;
  // The member has dropped declared fields from it, or may have.
  bool lacks_fields = false;
  // The hub has wanted it there at some time since it started.
  bool was_wanted = false;
  // An autoscaler in the member sets its replicas.
  bool autoscaled = false;
};

// What one member holds, beside what it should hold. It makes no requests.
class MemberCache {
 public:
  MemberCache(const Federation& federation, const DesiredState& desired_state, Renderer& renderer,
              const api::Cluster& cluster)
      : federation_(federation), desired_state_(desired_state), renderer_(renderer), cluster_(cluster) {}

  Copy& Open(const DesiredObjectPtr& desired);
  [[nodiscard]] Copy* Find(uint64_t id);
  [[nodiscard]] const Copy* Find(uint64_t id) const;
  void Close(uint64_t id);
  void Clear() { copies_.clear(); }
  [[nodiscard]] const std::unordered_map<uint64_t, Copy>& Copies() const { return copies_; }

  // An override that fails gives kUpdate, whose attempt reports it.
  [[nodiscard]] Action Next(const Copy& copy) const;
  // What must be in place in the member before this action, if anything.
  [[nodiscard]] const DesiredObject* Awaited(const DesiredObject& desired, Action action) const;
  // Whether it is a Job that has run there, or may have, and is gone.
  [[nodiscard]] bool IsSpent(const DesiredObject& desired, const Copy* copy) const;
  // What the member last said of the hub's object, also of a Job that is gone.
  [[nodiscard]] StatusReportPtr ReportOf(const DesiredObject& desired) const;
  // Whether an object in the member is a copy that the hub still wants or is removing, and not one left
  // there.
  [[nodiscard]] bool IsManaged(const DesiredObject& desired, const ObservedCopy& observed) const;
  // Such a copy inside a Namespace, or of a definition's kind.
  [[nodiscard]] const Copy* FindManagedWithin(const DesiredObject& container) const;

  // After a restore. Those that return a bool say whether they changed anything.
  [[nodiscard]] const UnconfirmedCopies& Unconfirmed() const { return unconfirmed_; }
  [[nodiscard]] bool IsUnconfirmed(const DesiredObject& desired) const;
  void SetUnconfirmed(UnconfirmedCopies copies) { unconfirmed_ = std::move(copies); }
  // Call it once every kind has been listed.
  bool ListUnconfirmed();
  // For a copy that the older hub's last requests may have made since then.
  bool NoteLateArrival(const Copy& copy);
  bool NoteWanted(Copy& copy);
  bool NoteAbsent(const DesiredObject& desired);

  [[nodiscard]] RepairBackoff& Repairs() { return repairs_; }

  // A whole list replaces what was known: the cluster behind the address may be a new one.
  static void OnListed(Copy& copy, std::optional<ObservedCopy> listed);

  // A read found nothing.
  static void OnNotFound(Copy& copy);

  // Replies and watch events arrive in any order; each of these keeps the later of the two.
  void OnSeen(Copy& copy, const api::Json& object) const;
  // We wrote `object`, or found it to be as declared.
  void OnConfirmed(Copy& copy, const api::Json& object) const;
  // It left the watch: it was deleted, or lost its label.
  static void OnLeftWatch(Copy& copy, std::string_view version);

 private:
  [[nodiscard]] Situation SituationOf(const DesiredObject& desired, const ObservedCopy& observed) const;

  const Federation& federation_;
  const DesiredState& desired_state_;
  Renderer& renderer_;
  const api::Cluster& cluster_;
  std::unordered_map<uint64_t, Copy> copies_;
  UnconfirmedCopies unconfirmed_;
  RepairBackoff repairs_;
};

}  // namespace kubefed::sync
