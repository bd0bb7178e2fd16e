#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "federation/store/store.h"

namespace kubefed::store {

// Held by whoever may write a store. The kernel drops it with the process.
class WriteLock {
 public:
  explicit WriteLock(const std::filesystem::path& store);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

// A store's tables, read and written on the caller's thread. Its errors name the file, except Apply's.
class Database {
 public:
  // Lays out the tables in an empty file.
  static void Format(const std::filesystem::path& file);

  // Throws unless the file is a store in our format.
  explicit Database(const std::filesystem::path& file);
  ~Database();

  [[nodiscard]] Revision CurrentRevision();
  // Checks the whole file, passes on every entry, and returns the revision.
  Revision Load(const std::function<void(Entry)>& load);

  // Applies in order, with one sync to disk, those whose expectations hold, and returns their revisions.
  // If it throws, none was applied.
  std::vector<std::optional<Revision>> Apply(const std::vector<Transaction>& transactions);
  // Housekeeping that Apply leaves until its callers have their answers.
  void Tidy() noexcept;
  // Gives the disk back after a mass delete. It rewrites the file, so call it only when no write waits.
  void ShrinkIfMostlyFree() noexcept;

  // Adds entries under their own revisions, and moves the counter to `revision`.
  void Fill(const std::vector<Entry>& entries, Revision revision);
  // `copy` is an empty file.
  void CopyTo(const std::filesystem::path& copy);
  void AdvanceRevision(Revision at_least);
  // Replaces every value, in one transaction, and leaves no trace of the old ones. Returns their number.
  size_t Rewrite(const std::function<std::string(std::string_view key, std::string_view value)>& rewrite);

 private:
  std::filesystem::path file_;
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace kubefed::store
