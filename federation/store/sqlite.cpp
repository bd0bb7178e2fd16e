#include "federation/store/sqlite.h"

#include <system_error>

#include <sqlite3.h>

namespace kubefed::store::sqlite {

Connection::Connection(const std::filesystem::path& file) : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  // An absolute path cannot be mistaken for a "file:" address.
  const int result = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  Check(result);
  sqlite3_busy_timeout(opened, 10'000);
}

void Connection::Execute(const std::string& script) {
  Check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Connection::RollBack() noexcept { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Connection::CheckpointOnlyOnRequest() {
  const auto note_length = [](void* length, sqlite3*, const char*, int pages) {
    *static_cast<int*>(length) = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(handle_.get(), note_length, &log_pages_);
}

void Connection::CheckpointIfLong(int pages) noexcept {
  // One that fails loses nothing, and is tried again after the next write.
  if (log_pages_ >= pages) sqlite3_wal_checkpoint(handle_.get(), nullptr);
}

void Connection::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  std::string message = sqlite3_errmsg(handle_.get());
  const int cause = sqlite3_system_errno(handle_.get());
  if ((result == SQLITE_IOERR || result == SQLITE_CANTOPEN) && cause != 0)
    message += ": " + std::generic_category().message(cause);
  throw Error(message, result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR);
}

Statement::Statement(Connection& connection, std::string_view sql)
    : connection_(connection), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  connection_.Check(sqlite3_prepare_v2(connection_.handle_.get(), sql.data(), static_cast<int>(sql.size()),
                                       &prepared, nullptr));
  handle_.reset(prepared);
}

bool Statement::Next() {
  const int result = sqlite3_step(handle_.get());
  connection_.Check(result);
  return result == SQLITE_ROW;
}

int64_t Statement::Integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }

std::string_view Statement::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

int64_t Statement::OneInteger() {
  const int64_t value = Next() ? Integer(0) : 0;
  Reset();
  return value;
}

void Statement::Reset() { sqlite3_reset(handle_.get()); }

void Statement::Bind(int index, int64_t value) {
  connection_.Check(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::Bind(int index, std::string_view bytes) {
  connection_.Check(sqlite3_bind_blob64(handle_.get(), index, bytes.data(), bytes.size(), SQLITE_STATIC));
}

}  // namespace kubefed::store::sqlite
