#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// The little of SQLite's C interface that the store uses, with ownership and exceptions.
namespace kubefed::store::sqlite {

class Error : public std::runtime_error {
 public:
  Error(const std::string& message, bool is_damage) : std::runtime_error(message), damage(is_damage) {}
  bool damage;  // The file's content is at fault, not the disk or the moment.
};

// Used by one thread at a time. Never creates its file.
class Connection {
 public:
  explicit Connection(const std::filesystem::path& file);

  void Execute(const std::string& script);
  // Ends the open transaction, if a failure has not done so already.
  void RollBack() noexcept;
  // From now on, only CheckpointIfLong moves the write-ahead log into the main file.
  void CheckpointOnlyOnRequest();
  void CheckpointIfLong(int pages) noexcept;

 private:
  friend class Statement;
  void Check(int result) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  int log_pages_ = 0;
};

class Statement {
 public:
  Statement(Connection& connection, std::string_view sql);

  // Starts afresh with these parameters. Bytes are not copied: they must last until the final Next.
  template <typename... Parameters>
  Statement& With(const Parameters&... parameters) {
    Reset();
    [[maybe_unused]] int index = 0;
    (Bind(++index, parameters), ...);
    return *this;
  }

  // Whether there is another row.
  bool Next();
  [[nodiscard]] int64_t Integer(int column) const;
  [[nodiscard]] std::string_view Bytes(int column) const;
  // Runs a query for one number. Zero if it has no row.
  int64_t OneInteger();

 private:
  void Reset();
  void Bind(int index, int64_t value);
  void Bind(int index, std::string_view bytes);

  Connection& connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

}  // namespace kubefed::store::sqlite
