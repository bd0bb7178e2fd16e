#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/schema/object.h"
#include "federation/base/timestamp.h"

// What clients saw, and a check of it against the model: one map of names to values, which takes each request
// at one moment between its start and its end.
namespace kubefed::e2e {

struct Change {
  api::Revision revision = 0;
  std::string name;
  std::optional<std::string> value;  // None: deleted.

  bool operator==(const Change&) const = default;
};

enum class Verb { kGet, kCreate, kUpdate, kDelete };

struct Operation {
  Verb verb = Verb::kGet;
  std::string name;
  std::string value;           // What a get found, or a write's own, which no other write has.
  api::Revision expected = 0;  // The precondition of an update or a delete.
  int code = 0;                // Zero: no reply.
  api::Revision revision = 0;  // Of the object in the reply.
  base::Instant start;
  base::Instant end;
};

// A watch from a revision, across however many replicas it was resumed on.
struct WatchRun {
  api::Revision from = 0;
  std::vector<Change> events;
};

struct History {
  std::vector<Change> log;  // What etcd itself says happened, in order.
  std::vector<Operation> operations;
  std::vector<WatchRun> watches;
};

// Empty if the model could have given this history.
[[nodiscard]] std::vector<std::string> FindViolations(const History& history);

}  // namespace kubefed::e2e
