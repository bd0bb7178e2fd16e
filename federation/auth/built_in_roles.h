#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "federation/auth/rbac.h"

namespace kubefed::auth {

// view, edit, admin and cluster-admin.
[[nodiscard]] const std::map<std::string_view, std::vector<Rule>>& BuiltInRoles();

// The built-in roles that a ClusterRole with these labels asks to be part of.
[[nodiscard]] std::vector<std::string_view> AggregatedInto(const api::StringMap& labels);

}  // namespace kubefed::auth
