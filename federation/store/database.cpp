#include "federation/store/database.h"

#include <algorithm>
#include <system_error>

#include <fmt/core.h>
#include <sys/file.h>

#include "federation/base/log.h"
#include "federation/store/sqlite.h"

namespace kubefed::store {
namespace {

namespace fs = std::filesystem;
using sqlite::Statement;

constexpr int64_t kApplicationId = 0x6b666564;  // "kfed"
constexpr int64_t kFormatVersion = 1;
// About 4 MiB. Once the log has been this long it is overwritten in place, which syncs faster than appending.
constexpr int kLongLogPages = 1000;

// The registry holds every object in memory, so the page cache need only hold the index's upper levels.
constexpr const char* kSettings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA cache_size = -512;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA secure_delete = FAST;
)";

std::runtime_error Damaged(const fs::path& file, std::string_view cause) {
  return std::runtime_error(
      fmt::format("the store {} is damaged ({}); restore a backup", file.string(), cause));
}

// Runs `work`, and turns SQLite's failures into words for the user.
template <typename Work>
auto Explained(const fs::path& file, const Work& work) {
  try {
    return work();
  } catch (const sqlite::Error& error) {
    if (error.damage) throw Damaged(file, error.what());
    throw std::runtime_error(fmt::format("cannot use the store {}: {}", file.string(), error.what()));
  }
}

void RequireContent(const fs::path& file) {
  if (!fs::exists(file))
    throw std::runtime_error(fmt::format("the store {} is missing; restore a backup", file.string()));
  // SQLite would take it for a new database, and delete its log.
  if (fs::file_size(file) == 0) throw Damaged(file, "the file is empty");
}

struct CheckedConnection : sqlite::Connection {
  explicit CheckedConnection(const fs::path& file) : Connection(file) {
    if (Statement(*this, "PRAGMA application_id").OneInteger() != kApplicationId)
      throw Damaged(file, "it is not a kubefed store");
    const int64_t version = Statement(*this, "PRAGMA user_version").OneInteger();
    if (version != kFormatVersion) {
      throw std::runtime_error(fmt::format(
          "the store {} has format {}, and this kubefed reads format {}; use the one that wrote it",
          file.string(), version, kFormatVersion));
    }
    Execute(kSettings);
    CheckpointOnlyOnRequest();
  }
};

}  // namespace

WriteLock::WriteLock(const fs::path& store) : file_(nullptr, std::fclose) {
  RequireContent(store);
  // Not the store itself: closing any descriptor of that would drop SQLite's own locks.
  const std::string path = fs::canonical(store).string() + ".lock";
  file_.reset(std::fopen(path.c_str(), "ae"));
  if (file_ && flock(fileno(file_.get()), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) throw std::system_error(errno, std::generic_category(), "cannot lock " + path);
  throw std::runtime_error(fmt::format("the store {} is in use by another kubefed", store.string()));
}

struct Database::Tables {
  explicit Tables(const fs::path& file) : connection(file) {}

  // Commits what `work` did, or nothing.
  template <typename Work>
  void Atomically(const Work& work) {
    try {
      begin.With().Next();
      work();
      commit.With().Next();
    } catch (...) {
      connection.RollBack();
      throw;
    }
  }

  bool Holds(const std::vector<Expectation>& expectations) {
    return std::ranges::all_of(expectations, [this](const Expectation& expected) {
      return revision_of.With(expected.key).OneInteger() == expected.revision;
    });
  }

  void Write(const std::vector<Entry>& writes, Revision revision) {
    for (const Entry& entry : writes)
      (entry.value ? put.With(entry.key, revision, *entry.value) : erase.With(entry.key)).Next();
  }

  CheckedConnection connection;
  Statement begin{connection, "BEGIN IMMEDIATE"};
  Statement commit{connection, "COMMIT"};
  Statement counter{connection, "SELECT revision FROM counter"};
  Statement advance{connection, "UPDATE counter SET revision = max(revision, ?)"};
  Statement revision_of{connection, "SELECT revision FROM entries WHERE key = ?"};
  Statement erase{connection, "DELETE FROM entries WHERE key = ?"};
  Statement put{connection,
                "INSERT INTO entries (key, revision, value) VALUES (?1, ?2, ?3) "
                "ON CONFLICT (key) DO UPDATE SET revision = ?2, value = ?3"};
};

void Database::Format(const fs::path& file) {
  Explained(file, [&] {
    sqlite::Connection(file).Execute(fmt::format(R"(
      BEGIN;
      PRAGMA application_id = {};
      PRAGMA user_version = {};
      CREATE TABLE entries (key BLOB NOT NULL UNIQUE, revision INTEGER NOT NULL, value BLOB NOT NULL);
      CREATE TABLE counter (revision INTEGER NOT NULL);
      INSERT INTO counter VALUES (1);
      COMMIT;)",
                                                 kApplicationId, kFormatVersion));
  });
}

Database::Database(const fs::path& file) : file_(file) {
  RequireContent(file);
  tables_ = Explained(file, [&] { return std::make_unique<Tables>(file); });
}

Database::~Database() = default;

Revision Database::CurrentRevision() {
  return Explained(file_, [&] { return tables_->counter.With().OneInteger(); });
}

Revision Database::Load(const std::function<void(Entry)>& load) {
  const Revision revision = CurrentRevision();
  if (revision < 1) throw Damaged(file_, "it has no revision");
  Explained(file_, [&] {
    // Compares the table with its index, so a lost row does not pass for a deleted one.
    Statement check(tables_->connection, "PRAGMA integrity_check(1)");
    if (!check.Next() || check.Bytes(0) != "ok") throw Damaged(file_, "it fails SQLite's integrity check");
    Statement rows(tables_->connection, "SELECT key, value, revision FROM entries ORDER BY key");
    while (rows.Next()) {
      Entry entry{std::string(rows.Bytes(0)), std::string(rows.Bytes(1)), rows.Integer(2)};
      if (entry.revision < 1 || entry.revision > revision)
        throw Damaged(file_, "an entry's revision is wrong");
      load(std::move(entry));
    }
  });
  return revision;
}

std::vector<std::optional<Revision>> Database::Apply(const std::vector<Transaction>& transactions) {
  std::vector<std::optional<Revision>> revisions;
  try {
    tables_->Atomically([&] {
      Revision revision = tables_->counter.With().OneInteger();
      for (const Transaction& transaction : transactions) {
        revisions.emplace_back();
        if (!tables_->Holds(transaction.expect)) continue;
        revisions.back() = ++revision;
        tables_->Write(transaction.writes, revision);
      }
      tables_->advance.With(revision).Next();
    });
  } catch (const sqlite::Error&) {
    // On a full disk, a log that has been emptied is room to write in.
    tables_->connection.CheckpointIfLong(0);
    throw;
  }
  return revisions;
}

void Database::Tidy() noexcept { tables_->connection.CheckpointIfLong(kLongLogPages); }

void Database::ShrinkIfMostlyFree() noexcept {
  // A megabyte, in SQLite's default pages.
  constexpr int64_t kFewestFreePages = 256;
  try {
    sqlite::Connection& connection = tables_->connection;
    const int64_t free = Statement(connection, "PRAGMA freelist_count").OneInteger();
    if (free >= kFewestFreePages && 2 * free >= Statement(connection, "PRAGMA page_count").OneInteger())
      connection.Execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);");
  } catch (const std::exception& error) {
    // The disk may lack room for the copy. The file is as it was.
    base::LogWarning("cannot shrink the store: {}", error.what());
  }
}

void Database::Fill(const std::vector<Entry>& entries, Revision revision) {
  Explained(file_, [&] {
    tables_->Atomically([&] {
      for (const Entry& entry : entries) tables_->put.With(entry.key, entry.revision, *entry.value).Next();
      tables_->advance.With(revision).Next();
    });
  });
}

void Database::CopyTo(const fs::path& copy) {
  const std::string target = fs::absolute(copy).string();
  Explained(file_,
            [&] { Statement(tables_->connection, "VACUUM INTO CAST(? AS TEXT)").With(target).Next(); });
}

void Database::AdvanceRevision(Revision at_least) {
  Explained(file_, [&] { tables_->advance.With(at_least).Next(); });
}

size_t Database::Rewrite(const std::function<std::string(std::string_view, std::string_view)>& rewrite) {
  size_t count = 0;
  Explained(file_, [&] {
    tables_->Atomically([&] {
      // SQLite lets a scan's current row be changed, and in rowid order it never comes round again.
      Statement rows(tables_->connection, "SELECT rowid, key, value FROM entries ORDER BY rowid");
      Statement update(tables_->connection, "UPDATE entries SET value = ? WHERE rowid = ?");
      for (; rows.Next(); ++count) {
        const std::string value = rewrite(rows.Bytes(1), rows.Bytes(2));
        update.With(value, rows.Integer(0)).Next();
      }
    });
    tables_->connection.Execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);");
  });
  return count;
}

}  // namespace kubefed::store
