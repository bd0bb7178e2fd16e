#include "e2e/simulation/referee.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "federation/api/schema/names.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using api::CopyState;
using api::StringAt;

constexpr base::Duration kLately = ModelMember::kLongestDelay + 5s;

std::string Annotation(const api::Json& object, std::string_view key) {
  return std::string(StringAt(object, {"metadata", "annotations", key}));
}
std::string Uid(const api::Json& object) { return std::string(StringAt(object, {"metadata", "uid"})); }

bool IsSimulated(const api::Key& key) {
  if (key.resource == api::kNamespaces) return key.name.starts_with("team");
  return (key.resource == api::kSecrets || key.resource == "configmaps") && key.ns != api::kSystemNamespace;
}

bool AwaitsCopies(const api::Json& object) {
  return std::ranges::count(api::ArrayAt(object, {"metadata", "finalizers"}),
                            api::Json("foregroundDeletion")) > 0;
}

}  // namespace

std::string SourceOf(const api::Object& copy) {
  std::vector<std::string> parts;
  const std::string mark = Annotation(copy.Parse(), api::kCopyAnnotation);
  boost::split(parts, mark, boost::is_any_of("/"));
  return parts.size() > 4 ? parts[4] : "";
}

void Referee::HubChanged(const registry::Change& change) {
  const api::Object& object = change.after ? *change.after : *change.before;
  if (object.key.resource == api::kClusters) {
    zones_[object.key.name] = object.labels.at("zone");
  } else if (!IsSimulated(object.key)) {
    return;
  } else if (change.after) {
    hub_[object.key] = object.Parse();
  } else {
    hub_.erase(object.key);
    for (const auto& [member, zone] : zones_) {
      Note(selected_, {object.uid, member}, false);
      Note(removable_, {object.uid, member}, !change.tombstone->orphan);
    }
  }
  for (const auto& [key, stored] : hub_) {
    for (const auto& [member, zone] : zones_) {
      const bool selected = Selects(key, member);
      Note(selected_, {Uid(stored), member}, selected);
      Note(removable_, {Uid(stored), member}, !selected);
    }
  }
}

void Referee::MemberChanged(const std::string& member, const registry::Change& change) {
  const api::Key& key = (change.after ? change.after : change.before)->key;
  if (!change.after || (change.after->deleting && !change.before->deleting))
    return CheckDeletion(member, *change.before);
  const api::Json after = change.after->Parse();
  const std::string turn_before = change.before ? Annotation(change.before->Parse(), kOwnTurn) : "";
  const std::string turn = Annotation(after, kOwnTurn);
  Require(turn_before.empty() || !turn.empty(), "the member's fields stay", member, key);
  if (turn != turn_before) return;

  Require(!change.before || !SourceOf(*change.before).empty(), "what is not ours is never changed", member,
          key);
  const std::string source = SourceOf(*change.after);
  Require(source.empty() || HeldLately(selected_, {source, member}), "an object goes only where it is sent",
          member, key);
  Require(!change.before || source.empty() || key.ns.empty() || source == SourceOf(*change.before),
          "a remade object gets a new copy", member, key);
}

void Referee::CheckDeletion(const std::string& member, const api::Object& gone) {
  if (deleted_by_members_.contains(gone.uid) || gone.deleting) return;
  const api::ObjectPtr ns =
      members_.at(member).Registry().Find({.resource = std::string(api::kNamespaces), .name = gone.key.ns});
  if (SourceOf(gone).empty()) return Require(false, "what is not ours is never deleted", member, gone.key);
  // A copy that lands while its Namespace is being deleted goes with it, and is sent again.
  if (ns && ns->deleting) return Meddled(member, gone, false);
  Require(MayBeRemoved(member, gone), "a copy is deleted only on a record", member, gone.key);
}

void Referee::Meddled(const std::string& member, const api::Object& object, bool deleting) {
  meddled_[{member, object.key}] = clock_.Now();
  if (deleting) deleted_by_members_.insert(object.uid);
}

bool Referee::MayBeRemoved(const std::string& member, const api::Object& copy) const {
  return HeldLately(removable_, {SourceOf(copy), member});
}

void Referee::CheckStatus(const api::Delivery& delivery) {
  const api::Key key{delivery.resource, delivery.namespace_, delivery.name};
  for (const api::CopyStatus& copy : delivery.copies) {
    if (copy.state != CopyState::kSynced || key.resource == api::kNamespaces) continue;
    // A watch event takes a while to arrive.
    const auto meddled = meddled_.find({copy.cluster, key});
    if (meddled != meddled_.end() && clock_.Now() - meddled->second < 2 * kLately) continue;
    if (HeldLately(removable_, {Uid(hub_.at(key)), copy.cluster})) continue;
    Require(HasCurrentCopy(copy.cluster, key), "status is true", copy.cluster, key);
  }
}

void Referee::CheckConverged(const std::function<api::Delivery(const api::Key&)>& status_of) {
  for (const auto& [name, member] : members_) {
    for (const api::ObjectPtr& object : member.Registry().All()) {
      if (object->labels.contains(api::kOwnerLabel)) {
        Require(hub_.contains(object->key) && Selects(object->key, name) && HasCurrentCopy(name, object->key),
                "no copy is left behind or stale", name, object->key);
      }
    }
  }
  for (const auto& [key, stored] : hub_) {
    Require(StringAt(stored, {"metadata", "deletionTimestamp"}).empty(), "a deletion finishes", "", key);
    for (const api::CopyStatus& copy : status_of(key).copies) {
      const api::ObjectPtr there = members_.at(copy.cluster).Registry().Find(key);
      CopyState expected = CopyState::kSynced;
      if (!Selects(key, copy.cluster)) {
        expected = CopyState::kNotSelected;
      } else if (there && SourceOf(*there).empty()) {
        expected = key.resource == api::kNamespaces ? CopyState::kSynced : CopyState::kConflict;
      } else if (there && SourceOf(*there) != Uid(stored)) {
        // It lost its label, and then its object, while nobody watched.
        expected = CopyState::kStray;
      } else {
        Require(HasCurrentCopy(copy.cluster, key) && there->labels.contains(api::kOwnerLabel),
                "every copy arrives", copy.cluster, key);
      }
      const bool unlabelled_stray =
          copy.state == CopyState::kStray && there && !there->labels.contains(api::kOwnerLabel);
      Require(copy.state == expected || unlabelled_stray,
              fmt::format("status says {}, not {} ({})", api::EnumName(expected), api::EnumName(copy.state),
                          copy.reason),
              copy.cluster, key);
    }
  }
}

void Referee::Require(bool holds, std::string_view promise, const std::string& member, const api::Key& key) {
  const auto seconds = std::chrono::duration<double>(clock_.Now().time_since_epoch()).count();
  if (!holds)
    broken_.push_back(fmt::format("{:.3f} broken: {}: {} {}/{}/{}", seconds, promise, member, key.resource,
                                  key.ns, key.name));
}

bool Referee::Selects(const api::Key& key, const std::string& member) const {
  const auto admits = [&](const api::Json& object) {
    const std::string selector = Annotation(object, api::kClusterSelector);
    return selector.empty() || selector == "[]" || selector == "zone=" + zones_.at(member);
  };
  const auto ns = hub_.find({.resource = std::string(api::kNamespaces), .name = key.ns});
  return admits(hub_.at(key)) && !AwaitsCopies(hub_.at(key)) && (ns == hub_.end() || admits(ns->second));
}

bool Referee::HeldLately(const History& history, const Pair& pair) const {
  const auto found = history.find(pair);
  return found != history.end() && found->second >= clock_.Now() - kLately;
}

bool Referee::HasCurrentCopy(const std::string& member, const api::Key& key) const {
  const api::ObjectPtr copy = members_.at(member).Registry().Find(key);
  const api::Json& source = hub_.at(key);
  return copy && SourceOf(*copy) == Uid(source) &&
         StringAt(copy->Parse(), {"data", "value"}) == StringAt(source, {"data", "value"});
}

void Referee::Note(History& history, const Pair& pair, bool holds) {
  if (holds) {
    history[pair] = base::Instant::max();
  } else if (const auto found = history.find(pair); found != history.end()) {
    found->second = std::min(found->second, clock_.Now());
  }
}

}  // namespace kubefed::e2e
