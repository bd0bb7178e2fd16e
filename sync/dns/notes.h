#pragma once

#include <set>
#include <string>

#include "federation/registry/registry.h"

namespace kubefed::dns {

// The names that the hub has published, in its own store. A name is noted before it is published, and only a
// noted one is removed, so a store that has lost an object does not take its name down.
class Notes {
 public:
  explicit Notes(registry::Registry& registry) : registry_(registry) {}

  [[nodiscard]] bool Has(const std::string& name);
  // Notes these, and drops the others that it has met. Throws api::StatusError.
  base::Task<> Keep(std::set<std::string> names);

 private:
  base::Task<> Set(std::string name, bool noted);

  registry::Registry& registry_;
  std::set<std::string> met_;
};

}  // namespace kubefed::dns
