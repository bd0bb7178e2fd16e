#include "sync/reconciler/member_cache.h"

#include <algorithm>

#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

Presence PresenceOf(const DesiredObject& desired, const ObservedCopy& observed, const api::Cluster& cluster) {
  if (!observed.mark) return Presence::kForeign;
  // A copy in a cluster that has become the source is the member's now, and must not go with the hub's
  // object.
  if (!desired.policy.source.empty() && desired.policy.source == cluster.name) return Presence::kOrphaned;
  if (desired.object && desired.object->uid == observed.mark->source_uid) {
    if (desired.awaits_copies) return Presence::kDeleted;
    return observed.mark->revision > desired.latest.spec->revision ? Presence::kAhead : Presence::kCurrent;
  }
  const auto tracked = desired.tombstones.find(observed.mark->source_uid);
  if (tracked == desired.tombstones.end()) return Presence::kUnrecorded;
  return tracked->second.tombstone.orphan ? Presence::kOrphaned : Presence::kDeleted;
}

void Forget(Copy& copy) {
  if (copy.observed && copy.observed->report && copy.desired->key.resource == kJobs) {
    copy.removed_job =
        std::make_unique<RemovedJob>(RemovedJob{copy.observed->mark->source_uid, copy.observed->report});
  }
  copy.observed.reset();
  copy.lacks_fields = false;
}

const RemovedJob* RemovedJobOf(const DesiredObject& desired, const Copy* copy) {
  return copy && copy->removed_job && copy->removed_job->source_uid == desired.object->uid
             ? copy->removed_job.get()
             : nullptr;
}

bool IsStale(const Copy& copy, std::string_view version) {
  return IsOlder(version, copy.observed ? copy.observed->version : copy.gone_at);
}

}  // namespace

Copy& MemberCache::Open(const DesiredObjectPtr& desired) {
  Copy& copy = copies_[desired->id];
  copy.desired = desired;
  return copy;
}

void MemberCache::Close(uint64_t id) {
  copies_.erase(id);
  // A hash table never gives its buckets back by itself.
  if (copies_.bucket_count() > 1024 && copies_.size() < copies_.bucket_count() / 16) copies_.rehash(0);
}

Copy* MemberCache::Find(uint64_t id) {
  const auto found = copies_.find(id);
  return found == copies_.end() ? nullptr : &found->second;
}

const Copy* MemberCache::Find(uint64_t id) const {
  const auto found = copies_.find(id);
  return found == copies_.end() ? nullptr : &found->second;
}

Situation MemberCache::SituationOf(const DesiredObject& desired, const ObservedCopy& observed) const {
  Situation situation{.intent = IntentFor(desired, cluster_),
                      .presence = PresenceOf(desired, observed, cluster_),
                      .terminating = observed.terminating,
                      .adopt = desired.GetPolicies().Adoption() != Adopt::kNo,
                      .shareable = desired.key.resource == api::kNamespaces};
  if (situation.intent == Intent::kWithdrawn && situation.presence == Presence::kCurrent &&
      IsUnconfirmed(desired))
    situation.presence = Presence::kUnconfirmed;
  return situation;
}

bool MemberCache::IsUnconfirmed(const DesiredObject& desired) const {
  // Restoring pauses a member, and only `unjoin --delete-copies` makes it leave and resumes it.
  if (IsLeaving(cluster_) && !cluster_.paused) return false;
  if (!unconfirmed_.unlisted) return unconfirmed_.uids.contains(desired.object->uid);
  const Copy* copy = Find(desired.id);
  return !copy || !copy->was_wanted;
}

bool MemberCache::ListUnconfirmed() {
  if (!std::exchange(unconfirmed_.unlisted, false)) return false;
  for (const auto& [id, copy] : copies_) NoteLateArrival(copy);
  return true;
}

bool MemberCache::NoteLateArrival(const Copy& copy) {
  const DesiredObject& desired = *copy.desired;
  return desired.object && copy.observed && copy.observed->mark && !copy.was_wanted &&
         unconfirmed_.uids.insert(desired.object->uid).second;
}

bool MemberCache::NoteWanted(Copy& copy) {
  copy.was_wanted = true;
  return NoteAbsent(*copy.desired);
}

bool MemberCache::NoteAbsent(const DesiredObject& desired) {
  return desired.object && unconfirmed_.uids.erase(desired.object->uid) > 0;
}

Action MemberCache::Next(const Copy& copy) const {
  const DesiredObject& desired = *copy.desired;
  if (!copy.observed) {
    const Action action = Decide({.intent = IntentFor(desired, cluster_)});
    return action == Action::kCreate && IsSpent(desired, &copy) ? Action::kNone : action;
  }
  const ObservedCopy& observed = *copy.observed;
  Situation situation = SituationOf(desired, observed);
  const bool shared = situation.presence == Presence::kForeign && situation.shareable;
  if (situation.intent != Intent::kWanted || (situation.presence != Presence::kCurrent && !shared))
    return Decide(situation);
  const Assignment& assignment = *desired.AssignmentFor(cluster_.name);
  try {
    situation.intact =
        !shared && !copy.lacks_fields &&
        (observed.trust == Trust::kIntact || (observed.trust == Trust::kUnchecked &&
                                              observed.fields == renderer_.FieldsOf(assignment, cluster_)));
    situation.same_digest =
        (shared ? copy.settled_digest : observed.mark->digest) == renderer_.DigestOf(assignment, cluster_);
  } catch (const std::exception&) {
    situation.same_digest = false;
  }
  return Decide(situation);
}

const DesiredObject* MemberCache::Awaited(const DesiredObject& desired, Action action) const {
  const auto is_there = [&](const DesiredObject& other, bool ours) {
    const Copy* copy = Find(other.id);
    if (!copy || !copy->observed || copy->observed->terminating || Removes(Next(*copy))) return false;
    return !ours || PresenceOf(other, *copy->observed, cluster_) == Presence::kCurrent;
  };
  const auto is_coming = [&](const DesiredObject& other) {
    return other.object && !other.awaits_copies &&
           Place(other.GetPolicies(), cluster_) == Selection::kSelected;
  };
  if (action == Action::kCreate && desired.ns && is_coming(*desired.ns) && !is_there(*desired.ns, false))
    return desired.ns.get();
  if (!desired.needs) return nullptr;
  if (desired.policy.needs_role && !IsCustom(desired.key.resource)) {
    const bool grants = action == Action::kCreate || action == Action::kUpdate || action == Action::kAdopt;
    return grants && !is_there(*desired.needs, true) ? desired.needs.get() : nullptr;
  }
  // The kind's reflector waits for a definition to come. One that is going would take the new copy along.
  const Copy* definition = Find(desired.needs->id);
  return action == Action::kCreate && definition && definition->observed && is_coming(*desired.needs) &&
                 !is_there(*desired.needs, false)
             ? desired.needs.get()
             : nullptr;
}

bool MemberCache::IsSpent(const DesiredObject& desired, const Copy* copy) const {
  const Assignment& assignment = *desired.AssignmentFor(cluster_.name);
  const RemovedJob* removed_job = RemovedJobOf(desired, copy);
  return assignment.over || assignment.outcome ||
         (removed_job ? removed_job->report->finished || !removed_job->witnessed : assignment.seen);
}

StatusReportPtr MemberCache::ReportOf(const DesiredObject& desired) const {
  const Copy* copy = Find(desired.id);
  if (copy && copy->observed)
    return PresenceOf(desired, *copy->observed, cluster_) == Presence::kCurrent ? copy->observed->report
                                                                                : nullptr;
  if (const RemovedJob* removed_job = RemovedJobOf(desired, copy);
      removed_job && removed_job->report->finished)
    return removed_job->report;
  const Assignment* assignment = desired.AssignmentFor(cluster_.name);
  return assignment ? assignment->outcome : nullptr;
}

bool MemberCache::IsManaged(const DesiredObject& desired, const ObservedCopy& observed) const {
  const Situation situation = SituationOf(desired, observed);
  if (situation.presence != Presence::kCurrent) return situation.presence == Presence::kDeleted;
  if (situation.intent != Intent::kWithdrawn) return situation.intent == Intent::kWanted;
  const Copy* copy = Find(desired.id);
  const bool kept = copy && copy->problem && copy->problem->state == api::CopyState::kKept;
  return !kept && !RulesFor(desired.key.resource).holds_data;
}

const Copy* MemberCache::FindManagedWithin(const DesiredObject& container) const {
  const std::string& name = container.key.name;
  for (const DesiredObjectPtr& desired : container.key.resource == api::kNamespaces
                                             ? desired_state_.InNamespace(name)
                                             : desired_state_.OfResource(name)) {
    const Copy* copy = Find(desired->id);
    if (copy && copy->observed && IsManaged(*desired, *copy->observed)) return copy;
  }
  return nullptr;
}

void MemberCache::OnListed(Copy& copy, std::optional<ObservedCopy> listed) {
  if (copy.observed && listed) listed = WithEarnedTrust(*copy.observed, *listed);
  // A list shows only what has our label.
  if (copy.observed && !listed) copy.needs_read = true;
  if (!listed) Forget(copy);
  copy.observed = std::move(listed);
  copy.gone_at.clear();
}

void MemberCache::OnNotFound(Copy& copy) {
  copy.gone_at = copy.observed->version;
  Forget(copy);
}

void MemberCache::OnSeen(Copy& copy, const api::Json& object) const {
  ObservedCopy seen = Observe(federation_, copy.desired->key, object);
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
  copy.observed = WithEarnedTrust(*copy.observed, std::move(seen));
}

void MemberCache::OnConfirmed(Copy& copy, const api::Json& object) const {
  ObservedCopy seen = Observe(federation_, copy.desired->key, object);
  seen.trust = Trust::kIntact;
  if (!IsStale(copy, seen.version)) {
    copy.observed = std::move(seen);
  } else if (copy.observed) {
    copy.observed = WithEarnedTrust(seen, *copy.observed);
  }
}

void MemberCache::OnLeftWatch(Copy& copy, std::string_view version) {
  if (IsStale(copy, version)) return;
  const bool expected = !copy.observed || copy.observed->terminating;
  // One that was being deleted has gone for good. Any other may only have lost its label.
  if (copy.observed) copy.needs_read = !expected;
  Forget(copy);
  if (copy.removed_job) copy.removed_job->witnessed = true;
  copy.gone_at = version;
}

}  // namespace kubefed::sync
