#pragma once

#include <functional>
#include <string>

#include "federation/api/schema/object.h"
#include "federation/auth/user.h"

namespace kubefed::registry {

// An authenticated user's request for something that the hub computes, and does not store.
struct ComputedRequest {
  api::StringMap query;
  api::Json body;  // Of a POST.
  auth::User user;
  std::string scope;  // As in Write.
  // The answer shows only what this allows.
  std::function<bool(const api::Key&)> may_get;

  // Empty if it is absent.
  [[nodiscard]] std::string Parameter(std::string_view name) const;
  // Throws BadRequest unless it is absent or a whole number up to `most`.
  [[nodiscard]] size_t Number(std::string_view name, size_t absent, size_t most) const;
};

}  // namespace kubefed::registry
