#include "sync/ledger.h"

#include <algorithm>

#include "federation/api/names.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

Presence PresenceOf(const Entry& entry, const Observed& observed) {
  if (!observed.mark) return Presence::kForeign;
  if (entry.object && entry.object->uid == observed.mark->source_uid) {
    if (entry.awaits_copies) return Presence::kDeleted;
    return observed.mark->revision > entry.object->revision ? Presence::kAhead : Presence::kCurrent;
  }
  for (const Grave& grave : entry.graves) {
    if (grave.tombstone.uid == observed.mark->source_uid) return grave.tombstone.orphan ? Presence::kOrphaned : Presence::kDeleted;
  }
  return Presence::kUnrecorded;
}

bool IsStale(const Copy& copy, std::string_view version) { return IsOlder(version, copy.observed ? copy.observed->version : copy.gone_at); }

}  // namespace

Copy& Ledger::Open(const EntryPtr& entry) {
  Copy& copy = copies_[entry->id];
  copy.entry = entry;
  return copy;
}

Copy* Ledger::Find(uint64_t id) {
  const auto found = copies_.find(id);
  return found == copies_.end() ? nullptr : &found->second;
}

const Copy* Ledger::Find(uint64_t id) const {
  const auto found = copies_.find(id);
  return found == copies_.end() ? nullptr : &found->second;
}

Wish Ledger::WishFor(const Entry& entry) const {
  if (!entry.object || entry.awaits_copies) return Wish::kUnknown;
  switch (Place(entry.GetBounds(), cluster_)) {
    case Verdict::kSelected: return Wish::kWanted;
    case Verdict::kUnselected: return Wish::kWithdrawn;
    case Verdict::kUndecided: break;
  }
  return Wish::kUnknown;
}

Situation Ledger::SituationOf(const Entry& entry, const Observed& observed) const {
  return {.wish = WishFor(entry),
          .presence = PresenceOf(entry, observed),
          .terminating = observed.terminating,
          .adopt = entry.Adoption() != Adopt::kNo,
          .shareable = entry.key.resource == api::kNamespaces};
}

Action Ledger::Next(const Copy& copy) const {
  Entry& entry = *copy.entry;
  if (!copy.observed) return Decide({.wish = WishFor(entry)});
  const Observed& observed = *copy.observed;
  Situation situation = SituationOf(entry, observed);
  if (situation.wish != Wish::kWanted || situation.presence != Presence::kCurrent) return Decide(situation);
  try {
    situation.intact = observed.trust == Trust::kIntact || (observed.trust == Trust::kUnchecked && observed.fields == renderer_.FieldsOf(entry, cluster_));
    situation.same_digest = observed.mark->digest == renderer_.DigestOf(entry, cluster_);
  } catch (const std::exception&) {
    situation.same_digest = false;
  }
  return Decide(situation);
}

bool Ledger::IsManaged(const Entry& entry, const Observed& observed) const {
  const Situation situation = SituationOf(entry, observed);
  if (situation.presence != Presence::kCurrent) return situation.presence == Presence::kDeleted;
  if (situation.wish != Wish::kWithdrawn) return situation.wish == Wish::kWanted;
  const Copy* copy = Find(entry.id);
  const bool kept = copy && copy->problem && copy->problem->state == api::CopyState::kKept;
  return !kept && !RulesFor(entry.key.resource).holds_data;
}

const Copy* Ledger::FindManagedWithin(const Entry& container) const {
  const std::string& name = container.key.name;
  for (const EntryPtr& entry : container.key.resource == api::kNamespaces ? catalog_.InNamespace(name) : catalog_.OfResource(name)) {
    const Copy* copy = Find(entry->id);
    if (copy && copy->observed && IsManaged(*entry, *copy->observed)) return copy;
  }
  return nullptr;
}

void Ledger::Listed(Copy& copy, std::optional<Observed> listed) {
  if (copy.observed && listed) listed = Succeed(*copy.observed, *listed);
  // A list shows only what has our label.
  if (copy.observed && !listed) copy.unsure = true;
  copy.observed = std::move(listed);
  copy.gone_at.clear();
}

void Ledger::Saw(Copy& copy, const api::Json& object) const {
  Observed seen = Observe(federation_, copy.entry->key, object);
  if (IsStale(copy, seen.version)) return;
  if (!copy.observed) {
    // We did not see it being made.
    seen.trust = Trust::kSuspect;
    copy.observed = std::move(seen);
    return;
  }
  // With the label alone left, we still know it by its UID.
  if (!seen.mark && seen.uid == copy.observed->uid && OwnerOf(object) == federation_.uid) seen.mark = copy.observed->mark;
  copy.observed = Succeed(*copy.observed, std::move(seen));
}

void Ledger::Confirmed(Copy& copy, const api::Json& object) const {
  Observed seen = Observe(federation_, copy.entry->key, object);
  seen.trust = Trust::kIntact;
  if (!IsStale(copy, seen.version)) {
    copy.observed = std::move(seen);
  } else if (copy.observed) {
    copy.observed = Succeed(seen, *copy.observed);
  }
}

void Ledger::Vanished(Copy& copy, std::string_view version) const {
  if (IsStale(copy, version)) return;
  const bool expected = !copy.observed || copy.observed->terminating;
  copy.lost = !expected && Next(copy) == Action::kNone;
  copy.unsure = copy.unsure || !expected;
  copy.observed.reset();
  copy.gone_at = version;
}

}  // namespace kubefed::sync
