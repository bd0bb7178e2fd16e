#include "sync/ledger.h"

#include <algorithm>

#include "federation/api/names.h"
#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

Presence PresenceOf(const Entry& entry, const Observed& observed, const api::Cluster& cluster) {
  if (!observed.mark) return Presence::kForeign;
  // A copy in a cluster that has become the source is the member's now, and must not go with the hub's
  // object.
  if (!entry.directives.source.empty() && entry.directives.source == cluster.name) return Presence::kOrphaned;
  if (entry.object && entry.object->uid == observed.mark->source_uid) {
    if (entry.awaits_copies) return Presence::kDeleted;
    return observed.mark->revision > entry.plain.edition->revision ? Presence::kAhead : Presence::kCurrent;
  }
  const auto grave = entry.graves.find(observed.mark->source_uid);
  if (grave == entry.graves.end()) return Presence::kUnrecorded;
  return grave->second.tombstone.orphan ? Presence::kOrphaned : Presence::kDeleted;
}

void Forget(Copy& copy) {
  if (copy.observed && copy.observed->report && copy.entry->key.resource == kJobs) {
    copy.departure =
        std::make_unique<Departure>(Departure{copy.observed->mark->source_uid, copy.observed->report});
  }
  copy.observed.reset();
  copy.lacks_fields = false;
}

const Departure* DepartureOf(const Entry& entry, const Copy* copy) {
  return copy && copy->departure && copy->departure->source_uid == entry.object->uid ? copy->departure.get()
                                                                                     : nullptr;
}

bool IsStale(const Copy& copy, std::string_view version) {
  return IsOlder(version, copy.observed ? copy.observed->version : copy.gone_at);
}

}  // namespace

Copy& Ledger::Open(const EntryPtr& entry) {
  Copy& copy = copies_[entry->id];
  copy.entry = entry;
  return copy;
}

void Ledger::Close(uint64_t id) {
  copies_.erase(id);
  // A hash table never gives its buckets back by itself.
  if (copies_.bucket_count() > 1024 && copies_.size() < copies_.bucket_count() / 16) copies_.rehash(0);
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
    case Verdict::kSelected: {
      const Order* order = entry.OrderFor(cluster_.name);
      if (!order) break;
      return order->edition ? Wish::kWanted : Wish::kWithdrawn;
    }
    case Verdict::kUnselected:
      return Wish::kWithdrawn;
    case Verdict::kUndecided:
      break;
  }
  return Wish::kUnknown;
}

Situation Ledger::SituationOf(const Entry& entry, const Observed& observed) const {
  Situation situation{.wish = WishFor(entry),
                      .presence = PresenceOf(entry, observed, cluster_),
                      .terminating = observed.terminating,
                      .adopt = entry.Adoption() != Adopt::kNo,
                      .shareable = entry.key.resource == api::kNamespaces};
  if (situation.wish == Wish::kWithdrawn && situation.presence == Presence::kCurrent && IsUnconfirmed(entry))
    situation.presence = Presence::kUnconfirmed;
  return situation;
}

bool Ledger::IsUnconfirmed(const Entry& entry) const {
  // Restoring pauses a member, and only `unjoin --delete-copies` makes it leave and resumes it.
  if (IsLeaving(cluster_) && !cluster_.paused) return false;
  if (!unconfirmed_.unlisted) return unconfirmed_.uids.contains(entry.object->uid);
  const Copy* copy = Find(entry.id);
  return !copy || !copy->was_wanted;
}

bool Ledger::ListUnconfirmed() {
  if (!std::exchange(unconfirmed_.unlisted, false)) return false;
  for (const auto& [id, copy] : copies_) NoteLateArrival(copy);
  return true;
}

bool Ledger::NoteLateArrival(const Copy& copy) {
  const Entry& entry = *copy.entry;
  return entry.object && copy.observed && copy.observed->mark && !copy.was_wanted &&
         unconfirmed_.uids.insert(entry.object->uid).second;
}

bool Ledger::NoteWanted(Copy& copy) {
  copy.was_wanted = true;
  return NoteAbsent(*copy.entry);
}

bool Ledger::NoteAbsent(const Entry& entry) {
  return entry.object && unconfirmed_.uids.erase(entry.object->uid) > 0;
}

Action Ledger::Next(const Copy& copy) const {
  const Entry& entry = *copy.entry;
  if (!copy.observed) {
    const Action action = Decide({.wish = WishFor(entry)});
    return action == Action::kCreate && IsSpent(entry, &copy) ? Action::kNone : action;
  }
  const Observed& observed = *copy.observed;
  Situation situation = SituationOf(entry, observed);
  const bool shared = situation.presence == Presence::kForeign && situation.shareable;
  if (situation.wish != Wish::kWanted || (situation.presence != Presence::kCurrent && !shared))
    return Decide(situation);
  const Order& order = *entry.OrderFor(cluster_.name);
  try {
    situation.intact =
        !shared && !copy.lacks_fields &&
        (observed.trust == Trust::kIntact ||
         (observed.trust == Trust::kUnchecked && observed.fields == renderer_.FieldsOf(order, cluster_)));
    situation.same_digest =
        (shared ? copy.settled_digest : observed.mark->digest) == renderer_.DigestOf(order, cluster_);
  } catch (const std::exception&) {
    situation.same_digest = false;
  }
  return Decide(situation);
}

const Entry* Ledger::Awaited(const Entry& entry, Action action) const {
  const auto is_there = [&](const Entry& other, bool ours) {
    const Copy* copy = Find(other.id);
    if (!copy || !copy->observed || copy->observed->terminating || Removes(Next(*copy))) return false;
    return !ours || PresenceOf(other, *copy->observed, cluster_) == Presence::kCurrent;
  };
  const auto is_coming = [&](const Entry& other) {
    return other.object && !other.awaits_copies && Place(other.GetBounds(), cluster_) == Verdict::kSelected;
  };
  if (action == Action::kCreate && entry.ns && is_coming(*entry.ns) && !is_there(*entry.ns, false))
    return entry.ns.get();
  if (!entry.needs) return nullptr;
  if (entry.directives.needs_role && !IsCustom(entry.key.resource)) {
    const bool grants = action == Action::kCreate || action == Action::kUpdate || action == Action::kAdopt;
    return grants && !is_there(*entry.needs, true) ? entry.needs.get() : nullptr;
  }
  // The kind's feed waits for a definition to come. One that is going would take the new copy along.
  const Copy* definition = Find(entry.needs->id);
  return action == Action::kCreate && definition && definition->observed && is_coming(*entry.needs) &&
                 !is_there(*entry.needs, false)
             ? entry.needs.get()
             : nullptr;
}

bool Ledger::IsSpent(const Entry& entry, const Copy* copy) const {
  const Order& order = *entry.OrderFor(cluster_.name);
  const Departure* departure = DepartureOf(entry, copy);
  return order.over || order.outcome ||
         (departure ? departure->report->finished || !departure->witnessed : order.seen);
}

ReportPtr Ledger::ReportOf(const Entry& entry) const {
  const Copy* copy = Find(entry.id);
  if (copy && copy->observed)
    return PresenceOf(entry, *copy->observed, cluster_) == Presence::kCurrent ? copy->observed->report
                                                                              : nullptr;
  if (const Departure* departure = DepartureOf(entry, copy); departure && departure->report->finished)
    return departure->report;
  const Order* order = entry.OrderFor(cluster_.name);
  return order ? order->outcome : nullptr;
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
  for (const EntryPtr& entry :
       container.key.resource == api::kNamespaces ? catalog_.InNamespace(name) : catalog_.OfResource(name)) {
    const Copy* copy = Find(entry->id);
    if (copy && copy->observed && IsManaged(*entry, *copy->observed)) return copy;
  }
  return nullptr;
}

void Ledger::Listed(Copy& copy, std::optional<Observed> listed) {
  if (copy.observed && listed) listed = Succeed(*copy.observed, *listed);
  // A list shows only what has our label.
  if (copy.observed && !listed) copy.unsure = true;
  if (!listed) Forget(copy);
  copy.observed = std::move(listed);
  copy.gone_at.clear();
}

void Ledger::Missing(Copy& copy) {
  copy.gone_at = copy.observed->version;
  Forget(copy);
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
  if (!seen.mark && seen.uid == copy.observed->uid && OwnerOf(object) == federation_.uid)
    seen.mark = copy.observed->mark;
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

void Ledger::Vanished(Copy& copy, std::string_view version) {
  if (IsStale(copy, version)) return;
  const bool expected = !copy.observed || copy.observed->terminating;
  // One that was being deleted has gone for good. Any other may only have lost its label.
  if (copy.observed) copy.unsure = !expected;
  Forget(copy);
  if (copy.departure) copy.departure->witnessed = true;
  copy.gone_at = version;
}

}  // namespace kubefed::sync
