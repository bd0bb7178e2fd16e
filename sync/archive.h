#pragma once

#include "sync/catalog.h"
#include "sync/history.h"

namespace kubefed::sync {

// Keeps each object's History, and the older editions that it names, in the registry's records.
class Archive {
 public:
  explicit Archive(registry::Registry& registry) : registry_(registry) {}

  // Empty if there is none.
  [[nodiscard]] History Read(std::string_view uid) const;
  // Null if it was not kept.
  [[nodiscard]] EditionPtr ReadEdition(const api::Object& object, api::Revision revision) const;

  // Stores the editions that it lacks before the history that names them, and sets `history.kept`.
  base::Task<> Write(std::string uid, History& history, std::vector<EditionPtr> editions);
  base::Task<> Drop(std::string uid);

 private:
  registry::Registry& registry_;
};

}  // namespace kubefed::sync
