#pragma once

#include <unordered_map>

#include "federation/api/delivery.h"
#include "sync/decide.h"
#include "sync/epoch.h"
#include "sync/observed.h"
#include "sync/renderer.h"
#include "sync/repair_backoff.h"

namespace kubefed::sync {

// Why a copy is not as it should be.
struct Problem {
  api::CopyState state = api::CopyState::kPending;
  std::string reason;
};

// How a Job's copy left the member.
struct Departure {
  std::string source_uid;
  ReportPtr report;
  // A watch showed it to the end, so the report is its last.
  bool witnessed = false;
};

// One name in one member.
struct Copy {
  EntryPtr entry;
  std::optional<Observed> observed;
  // When it was last seen to go. Older news is ignored.
  std::string gone_at;
  std::unique_ptr<Problem> problem;
  std::unique_ptr<Departure> departure;
  // The id of the entry that it waits for, or zero.
  uint64_t parked_on = 0;
  // The digest of what was last written to it, or for the member's own Namespace, last found there. To write
  // the same again is a repair.
  uint64_t settled_digest = 0;
  // When the work that is outstanding was queued, or the epoch if there is none.
  base::Instant queued;
  uint8_t failures = 0;
  // The watch may not show the truth, so read it before anything else.
  bool unsure = false;
  // An apply is on its way.
  bool applying = false;
  // Read it, although nothing suggests drift.
  bool audit = false;
  // The member has dropped declared fields from it, or may have.
  bool lacks_fields = false;
  // The hub has wanted it there at some time since it started.
  bool was_wanted = false;
  // An autoscaler in the member sets its replicas.
  bool autoscaled = false;
};

// What one member holds, beside what it should hold. It makes no requests.
class Ledger {
 public:
  Ledger(const Federation& federation, Catalog& catalog, Renderer& renderer, const api::Cluster& cluster)
      : federation_(federation), catalog_(catalog), renderer_(renderer), cluster_(cluster) {}

  Copy& Open(const EntryPtr& entry);
  [[nodiscard]] Copy* Find(uint64_t id);
  [[nodiscard]] const Copy* Find(uint64_t id) const;
  void Close(uint64_t id);
  void Clear() { copies_.clear(); }
  [[nodiscard]] const std::unordered_map<uint64_t, Copy>& Copies() const { return copies_; }

  [[nodiscard]] Wish WishFor(const Entry& entry) const;
  // An override that fails gives kUpdate, whose attempt reports it.
  [[nodiscard]] Action Next(const Copy& copy) const;
  // What must be in place in the member before this action, if anything.
  [[nodiscard]] const Entry* Awaited(const Entry& entry, Action action) const;
  // Whether it is a Job that has run there, or may have, and is gone.
  [[nodiscard]] bool IsSpent(const Entry& entry, const Copy* copy) const;
  // What the member last said of the hub's object, also of a Job that is gone.
  [[nodiscard]] ReportPtr ReportOf(const Entry& entry) const;
  // Whether an object in the member is a copy that the hub still wants or is removing, and not one left
  // there.
  [[nodiscard]] bool IsManaged(const Entry& entry, const Observed& observed) const;
  // Such a copy inside a Namespace, or of a definition's kind.
  [[nodiscard]] const Copy* FindManagedWithin(const Entry& container) const;

  // After a restore. Those that return a bool say whether they changed anything.
  [[nodiscard]] const UnconfirmedCopies& Unconfirmed() const { return unconfirmed_; }
  [[nodiscard]] bool IsUnconfirmed(const Entry& entry) const;
  void SetUnconfirmed(UnconfirmedCopies copies) { unconfirmed_ = std::move(copies); }
  // Call it once every kind has been listed.
  bool ListUnconfirmed();
  // For a copy that the older hub's last requests may have made since then.
  bool NoteLateArrival(const Copy& copy);
  bool NoteWanted(Copy& copy);
  bool NoteAbsent(const Entry& entry);

  [[nodiscard]] RepairBackoff& Repairs() { return repairs_; }

  // A whole list replaces what was known: the cluster behind the address may be a new one.
  static void Listed(Copy& copy, std::optional<Observed> listed);

  // A read found nothing.
  static void Missing(Copy& copy);

  // Replies and watch events arrive in any order; each of these keeps the later news.
  void Saw(Copy& copy, const api::Json& object) const;
  // We wrote `object`, or found it to be as declared.
  void Confirmed(Copy& copy, const api::Json& object) const;
  // It left the watch: it was deleted, or lost its label.
  static void Vanished(Copy& copy, std::string_view version);

 private:
  [[nodiscard]] Situation SituationOf(const Entry& entry, const Observed& observed) const;

  const Federation& federation_;
  Catalog& catalog_;
  Renderer& renderer_;
  const api::Cluster& cluster_;
  std::unordered_map<uint64_t, Copy> copies_;
  UnconfirmedCopies unconfirmed_;
  RepairBackoff repairs_;
};

}  // namespace kubefed::sync
