#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/schema/kind.h"
#include "federation/api/schema/object.h"

namespace kubefed::registry {

// The durable record that an object was deleted, written in the same transaction.
struct Tombstone {
  api::Key key;
  std::string api_version;
  std::string uid;
  bool orphan = false;  // Its copies stay.
};

// One committed change: no `before` for a create, no `after` for a delete.
struct Change {
  api::ObjectPtr before;
  api::ObjectPtr after;
  std::optional<Tombstone> tombstone;
  api::Revision revision = 0;

  [[nodiscard]] const api::Key& Key() const { return (after ? after : before)->key; }
};

// A user's create or update, checked and about to be stored.
struct Proposal {
  const api::Kind& kind;
  const api::Key& key;
  const api::Json* before;  // Null for a create.
  // An admission that sets it to `before` skips the write.
  api::Json& after;
  // Whether the caller may use this RBAC verb on an object or collection.
  std::function<bool(std::string_view verb, const api::Key& key)> may;
  // The selector of the scoped context that it came through, if any.
  std::string_view scope;
  // The selector in `after` is that one, and the user wrote none.
  bool selector_from_scope = false;
  bool server_side_apply = false;
  std::vector<std::string>& warnings;
};

// Refuses by throwing StatusError. It may run more than once for a write.
using Admission = std::function<void(const Proposal&)>;
// The same for a user's delete.
using DeletionAdmission = std::function<void(const api::Object& object, std::string_view scope)>;

}  // namespace kubefed::registry
