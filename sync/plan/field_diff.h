#pragma once

#include "federation/api/plan.h"
#include "federation/api/schema/object.h"

namespace kubefed::sync {

inline constexpr size_t kMostFieldsShown = 40;

// The fields in which two states of an object differ, but for status, bookkeeping and our marks. Of a
// Secret it shows only the values that are known to be harmless. Past the limit, a last path counts the rest.
[[nodiscard]] std::vector<api::FieldChange> DiffFields(const api::Key& key, api::Json before,
                                                       api::Json after);

}  // namespace kubefed::sync
