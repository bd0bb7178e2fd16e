#include "federation/store/maintenance.h"

#include <stdexcept>

#include "federation/base/files.h"
#include "federation/store/database.h"

namespace kubefed::store {
namespace {

namespace fs = std::filesystem;

// Makes an empty private file for `fill`, and takes it away again if that fails.
void MakeNew(const fs::path& file, const std::function<void()>& fill) {
  // SQLite would replay another store's log into the new one.
  for (const std::string& path : {file.string(), file.string() + "-wal"}) {
    if (fs::exists(path)) throw std::runtime_error(path + " already exists");
  }
  base::WritePrivateFile(file, "");
  try {
    fill();
  } catch (...) {
    fs::remove(file);
    throw;
  }
}

}  // namespace

void CreateStore(const fs::path& file) {
  MakeNew(file, [&] { Database::Format(file); });
}

Revision BackUpStore(const fs::path& file, const fs::path& copy) {
  Database source(file);
  MakeNew(copy, [&] { source.CopyTo(copy); });
  return Database(copy).CurrentRevision();
}

size_t VerifyStore(const fs::path& file, const Keyring& keys) {
  const WriteLock lock(file);
  size_t count = 0;
  Database(file).Load([&](const Entry& entry) {
    std::ignore = keys.Decrypt(entry.key, *entry.value);
    ++count;
  });
  return count;
}

void AdvanceRevision(const fs::path& file, Revision at_least) {
  const WriteLock lock(file);
  Database(file).AdvanceRevision(at_least);
}

size_t ReencryptStore(const fs::path& file, const Keyring& keys) {
  const WriteLock lock(file);
  return Database(file).Rewrite([&](std::string_view key, std::string_view value) {
    return keys.Encrypt(key, keys.Decrypt(key, value));
  });
}

}  // namespace kubefed::store
