#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace kubefed::auth {

// Its members may do everything, whatever RBAC says.
inline constexpr std::string_view kMastersGroup = "system:masters";
inline constexpr std::string_view kAuthenticatedGroup = "system:authenticated";

struct User {
  std::string name;
  std::vector<std::string> groups;

  [[nodiscard]] bool In(std::string_view group) const {
    return group == kAuthenticatedGroup || std::ranges::find(groups, group) != groups.end();
  }
  [[nodiscard]] bool IsMaster() const { return In(kMastersGroup); }
};

inline constexpr std::string_view kServiceAccountPrefix = "system:serviceaccount:";

[[nodiscard]] inline User ServiceAccountUser(std::string_view ns, std::string_view name) {
  return {.name = std::string(kServiceAccountPrefix).append(ns).append(":").append(name),
          .groups = {"system:serviceaccounts", std::string("system:serviceaccounts:").append(ns)}};
}

}  // namespace kubefed::auth
