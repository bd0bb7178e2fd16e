#include "kubefed/install/log_rotation.h"

#include <condition_variable>
#include <mutex>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kubefed::cli {
namespace {

constexpr off_t kLogBytes = off_t{16} * 1024 * 1024;
constexpr auto kPeriod = std::chrono::seconds(1);

bool IsStderr(const std::filesystem::path& file) {
  struct stat named{};
  struct stat opened{};
  return stat(file.c_str(), &named) == 0 && fstat(STDERR_FILENO, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// The descriptors move, not just the logger, so that the last words of a crash are in the new file too.
void RotateIfFull(const DataFolder& folder) {
  struct stat opened{};
  if (fstat(STDERR_FILENO, &opened) != 0 || opened.st_size < kLogBytes) return;
  // If it has been moved or deleted by hand, a new one is all that is needed.
  std::error_code gone;
  std::filesystem::rename(folder.Log(), folder.OldLog(), gone);
  const int fresh = open(folder.Log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (fresh < 0) return;
  dup2(fresh, STDOUT_FILENO);
  dup2(fresh, STDERR_FILENO);
  close(fresh);
}

}  // namespace

std::jthread KeepRotatingLog(const DataFolder& folder) {
  if (!IsStderr(folder.Log())) return {};
  return std::jthread([folder](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); }))
      RotateIfFull(folder);
  });
}

}  // namespace kubefed::cli
