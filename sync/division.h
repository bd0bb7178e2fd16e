#pragma once

#include <span>

#include "sync/history.h"

namespace kubefed::sync {

// A kind whose count can be divided among clusters.
struct Divisible {
  std::string_view resource;
  std::string_view annotation;
  // Fields of the spec.
  std::string_view field;
  std::string_view second_field;
  // Its replicas fail over and drain.
  bool moves = false;
};

// Null for any other kind.
[[nodiscard]] const Divisible* FindDivisible(std::string_view resource);
[[nodiscard]] bool IsPreferencesAnnotation(std::string_view key);

// Brings the history's shares up to date. Returns why they do not add up to what was asked, if they do not.
std::string UpdateShares(History& history, const Divisible& kind, const api::Json& object,
                         const selectors::Preferences& preferences, std::span<const Standing> standings);

// The patch that gives a cluster its share. None if it is to have no copy.
[[nodiscard]] std::optional<std::string> SharePatch(const History& history, const Divisible& kind,
                                                    std::string_view cluster);

}  // namespace kubefed::sync
