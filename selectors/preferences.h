#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

namespace kubefed::selectors {

// Kubernetes counts replicas in 32 bits.
inline constexpr int64_t kMostReplicas = std::numeric_limits<int32_t>::max();

struct Preference {
  int64_t min = 0;
  int64_t max = kMostReplicas;
  int64_t weight = 0;
};

// How a count is divided among clusters.
struct Preferences {
  // Move running replicas to restore the proportions.
  bool rebalance = false;
  // By name, with "*" for the others.
  std::map<std::string, Preference, std::less<>> clusters;

  // A cluster with no entry takes nothing.
  [[nodiscard]] Preference For(std::string_view cluster) const;
};

// Federation v1's format. Throws SyntaxError, also for preferences that can place nothing.
[[nodiscard]] Preferences ParsePreferences(std::string_view text);

using Counts = std::map<std::string, int64_t, std::less<>>;

// Divides `total` among the clusters named in `current`, whose values are what each runs now. Shares follow
// the weights as closely as whole numbers and the limits allow, and `key` decides who gets the odd one. The
// sum falls short only if the limits leave no room.
[[nodiscard]] Counts Divide(int64_t total, const Preferences& preferences, const Counts& current,
                            std::string_view key);

}  // namespace kubefed::selectors
