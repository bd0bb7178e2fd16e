#pragma once

#include <optional>
#include <string>

#include "federation/api/schema/object.h"

namespace kubefed::registry {

enum class Propagation { kBackground, kForeground, kOrphan };

struct Deletion {
  api::Key key;
  // None: as the object's finalizers say, and else Background.
  std::optional<Propagation> policy;
  // Preconditions, unless empty.
  std::string uid;
  std::string resource_version;
  bool dry_run = false;
  std::string scope;  // As in Write.
  bool never_sent = false;
};

// Marks the object as deleted, with the finalizer that records the policy. Throws a 409 if a precondition
// fails.
void MarkDeleted(const Deletion& deletion, api::Json& object, const std::string& now);

// The policy that an object's finalizers record.
[[nodiscard]] Propagation PolicyOf(const api::Json& object);
// Puts the `orphan` finalizer back if a write to a deleted object has taken it off. Users clear all
// finalizers to free a stuck object, and that must not turn its orphaning into a delete of the copies.
void KeepOrphanPolicy(const api::Json& live, api::Json& object);

// Whether it is deleted and no finalizer holds it. `orphan` holds nothing: the tombstone carries it on.
[[nodiscard]] bool IsReleased(const api::Json& object);

}  // namespace kubefed::registry
