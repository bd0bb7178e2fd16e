#pragma once

#include <string_view>

#include "federation/api/schema/kind.h"
#include "federation/base/timestamp.h"

namespace kubefed::server {

// The includeObject parameter.
enum class RowObject { kNone, kMetadata, kObject };

// A meta.k8s.io/v1 Table with the kind's columns, empty "metadata" and empty "rows".
[[nodiscard]] api::Json EmptyTable(const api::Kind& kind);
// One of its rows.
[[nodiscard]] api::Json TableRow(const api::Kind& kind, api::Json object, RowObject include,
                                 base::WallTime now);

}  // namespace kubefed::server
