#include "sync/policy/decide.h"

namespace kubefed::sync {

Action Decide(const Situation& situation) {
  using enum Action;
  const bool wanted = situation.intent == Intent::kWanted;
  const Presence presence = situation.presence;
  if (presence == Presence::kAbsent) return wanted ? kCreate : kNone;
  if (presence == Presence::kForeign && !wanted) return kNone;
  if (situation.terminating) return kWait;
  // This comes first, since an object that is made again is a new one, and its old copies go first.
  if (presence == Presence::kDeleted) return kDelete;
  if (presence == Presence::kOrphaned) return kRelease;
  if (presence == Presence::kCurrent) {
    if (situation.intent == Intent::kWithdrawn) return kWithdraw;
    if (!wanted) return kNone;
    if (!situation.same_digest) return kUpdate;
    return situation.intact ? kNone : kCheck;
  }
  // A matching name is not ownership, and a mark with no record is no licence.
  if (wanted && situation.adopt) return kAdopt;
  if (presence != Presence::kForeign) return kReportStray;
  return situation.shareable && situation.same_digest ? kUse : kReportConflict;
}

}  // namespace kubefed::sync
