#pragma once

#include <map>
#include <set>

#include "e2e/simulation/model_member.h"
#include "federation/api/delivery.h"

namespace kubefed::e2e {

// What a member's own users write into all that they make or edit, with a new value each time.
inline constexpr std::string_view kOwnTurn = "member.example/turn";

// Checks the promises. It works out placement for itself, from the few forms that the simulation uses: no
// selector, `[]` or `zone=X`, on objects whose content is `data.value`.
class Referee {
 public:
  Referee(base::Clock& clock, const std::map<std::string, ModelMember>& members)
      : clock_(clock), members_(members) {}

  void HubChanged(const registry::Change& change);
  void MemberChanged(const std::string& member, const registry::Change& change);
  // The member's users are about to edit or delete it.
  void Meddled(const std::string& member, const api::Object& object, bool deleting);

  // Whether the hub may be deleting it there, by a decision that is in force or whose request may yet land.
  [[nodiscard]] bool MayBeRemoved(const std::string& member, const api::Object& copy) const;

  // At any time: what is said to be synced is.
  void CheckStatus(const api::Delivery& delivery);
  // After a long calm: each member holds what it should and nothing else of ours.
  void CheckConverged(const std::function<api::Delivery(const api::Key&)>& status_of);
  void Require(bool holds, std::string_view promise, const std::string& member = "",
               const api::Key& key = {});

  [[nodiscard]] const std::vector<std::string>& Broken() const { return broken_; }

 private:
  // An object's UID and a member.
  using Pair = std::pair<std::string, std::string>;
  // Until when a state held. The end of time if it holds now.
  using History = std::map<Pair, base::Instant>;

  [[nodiscard]] bool Selects(const api::Key& key, const std::string& member) const;
  [[nodiscard]] bool HeldLately(const History& history, const Pair& pair) const;
  [[nodiscard]] bool HasCurrentCopy(const std::string& member, const api::Key& key) const;
  void Note(History& history, const Pair& pair, bool holds);
  void CheckDeletion(const std::string& member, const api::Object& gone);

  base::Clock& clock_;
  const std::map<std::string, ModelMember>& members_;
  std::map<api::Key, api::Json> hub_;
  std::map<std::string, std::string> zones_;
  History selected_;
  History removable_;
  std::map<std::pair<std::string, api::Key>, base::Instant> meddled_;
  std::set<std::string> deleted_by_members_;
  std::vector<std::string> broken_;
};

// The UID of the hub's object, from a copy's annotation. Empty if it has none.
[[nodiscard]] std::string SourceOf(const api::Object& copy);

}  // namespace kubefed::e2e
