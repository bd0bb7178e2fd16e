#pragma once

#include <string>
#include <vector>

#include "federation/api/json/status.h"
#include "federation/api/schema/kind.h"
#include "sync/desired/marks.h"

namespace kubefed::sync {

// What is sent to a member: the configuration of a server-side apply, with its marks.
struct Rendered {
  api::Json config;
  uint64_t digest = 0;
};

// Throws std::invalid_argument if a patch does not fit. `kind` may be null if there are no patches.
[[nodiscard]] Rendered Render(const Federation& federation, const api::Object& object, api::Revision revision,
                              const api::Kind* kind, const std::vector<std::string>& patches);

// Takes a Secret's values out of a message that a member wrote.
[[nodiscard]] std::string Redact(std::string message, const api::Json& secret);
// Whether the message holds a value that Redact passes over: masking a very short one would show it by its
// place.
[[nodiscard]] bool QuotesShortValue(std::string_view message, const api::Json& secret);
// For such a message: only the failure's reason, and the fields that it names.
[[nodiscard]] std::string WithoutValues(const api::Status& failure);

}  // namespace kubefed::sync
