#pragma once

#include <functional>
#include <map>

#include "federation/registry/registry.h"

namespace kubefed::sync {

// Stores records in the registry in the background, and keeps trying if that fails.
class RecordWriter {
 public:
  // None deletes the record.
  using Value = std::move_only_function<std::optional<std::string>()>;

  RecordWriter(registry::Registry& registry, base::Clock& clock) : registry_(registry), clock_(clock) {}

  // `value` is called for each attempt, so calls that come while the record is being stored share one more
  // write.
  void Save(std::string_view record, Value value);

 private:
  base::Task<> SaveUntilCurrent(std::string record);

  registry::Registry& registry_;
  base::Clock& clock_;
  std::map<std::string, Value> unsaved_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
