#pragma once

#include <string>
#include <vector>

#include "federation/api/schema/kind.h"
#include "federation/api/schema/structure.h"
#include "federation/auth/user.h"

namespace kubefed::registry {

enum class WriteVerb { kCreate, kUpdate, kApply, kMergePatch, kStrategicPatch, kJsonPatch };

// A user's request to create or change one object.
struct Write {
  WriteVerb verb = WriteVerb::kCreate;
  api::KindPtr kind;
  api::Key key;             // A create takes its name from the body.
  std::string subresource;  // Empty, "status" or "scale".
  api::Json body;
  auth::User user;
  std::string manager;
  bool force = false;
  bool dry_run = false;
  // For a dry run: its Namespace, which is not there, would be by then.
  bool assume_namespace = false;
  api::StructureOptions structure;
  std::string scope;  // The selector of the context that it came through, if any.

  // Whether the body says what to change, and not what the object is to be.
  [[nodiscard]] bool IsPatch() const {
    return verb != WriteVerb::kCreate && verb != WriteVerb::kUpdate && verb != WriteVerb::kApply;
  }
};

// Whether a patch of any type leaves every top-level field but these as it is.
[[nodiscard]] bool PatchesOnly(const api::Json& patch, std::initializer_list<std::string_view> fields);

// What the write asks the object to become, with defaults and field ownership, but not yet
// validated. `live` is in the write's version, or null. Throws StatusError.
[[nodiscard]] api::Json Propose(const Write& write, const api::Json* live, const std::string& now,
                                std::vector<std::string>& warnings);

// Gives the proposed object the selector of the write's scope, unless it has one. Returns whether it did.
bool GiveScopeSelector(const Write& write, api::Json& object);

}  // namespace kubefed::registry
