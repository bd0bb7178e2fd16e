#pragma once

#include <functional>
#include <string>
#include <vector>

#include "federation/api/schema/kind.h"
#include "federation/base/timestamp.h"

namespace kubefed::server {

struct Column {
  std::string name;
  std::function<api::Json(const api::Json& object, base::WallTime now)> cell;
  int priority = 0;  // Above zero: only with `-o wide`.
  std::string type = "string";
  std::string description;
};

// All but the name. They refer to the kind.
[[nodiscard]] std::vector<Column> ColumnsOf(const api::Kind& kind);
// As kubectl writes ages: 90s, 5m30s, 3h, 2d4h.
[[nodiscard]] std::string FormatAge(std::chrono::seconds age);

}  // namespace kubefed::server
