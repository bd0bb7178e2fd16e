#pragma once

#include <ostream>
#include <stdexcept>

#include "federation/api/kind.h"
#include "federation/api/status.h"

// For this folder's tests and fuzzers.
namespace kubefed::api {

inline const Kind& BuiltIn(std::string_view name) {
  for (const KindPtr& kind : BuiltInKinds()) {
    if (kind->name == name) return *kind;
  }
  throw std::invalid_argument("no such kind");
}

// Code zero if it did not fail.
template <typename Action>
Status FailureOf(Action action) {
  try {
    static_cast<void>(action());
  } catch (const StatusError& error) {
    return error.status;
  }
  return {.code = 0};
}

}  // namespace kubefed::api
