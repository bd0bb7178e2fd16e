#pragma once

#include <string>
#include <vector>

#include "federation/api/json/json.h"
#include "federation/api/schema/kind.h"

namespace kubefed::sync {

// The paths of the fields that were sent to a member and that its object lacks, as when a feature gate is
// off. A value that the member changed is no drop, and nor is one that means the same when it is absent.
[[nodiscard]] std::vector<std::string> DroppedFields(const api::Kind& kind, api::Json sent,
                                                     const api::Json& held);

// The labels and annotations that were declared for a Namespace, and that the member's own one lacks or has
// with another value. What Helm adds for its own bookkeeping does not count.
[[nodiscard]] std::vector<std::string> UnappliedMetadata(const api::Json& declared, const api::Json& held);

// The first few of those fields, for a message.
[[nodiscard]] std::string FirstFew(const std::vector<std::string>& names);

}  // namespace kubefed::sync
