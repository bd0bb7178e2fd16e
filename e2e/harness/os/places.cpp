#include "e2e/harness/os/places.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <random>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "e2e/harness/os/descriptor.h"
#include "federation/base/crypto.h"
#include "federation/base/temp_directory.h"

namespace kubefed::e2e {
namespace {

using Pipe = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string ShellQuoted(const std::string& word) {
  return "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
}

// A shell removes the folder when its input ends, as it does when we die.
struct SweptFolder {
  explicit SweptFolder(const std::filesystem::path& parent) : folder(parent) {}

  base::TempDirectory folder;
  std::string script = "trap '' HUP INT TERM; read -r _; rm -rf " + ShellQuoted(folder.Path());
  // NOLINTNEXTLINE(bugprone-command-processor): the shell is what outlives us.
  Pipe sweeper{popen(script.c_str(), "we"), pclose};
};

}  // namespace

std::filesystem::path BuiltPrograms() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

const std::string& SearchPath() {
  static const std::string kPath = [] {
    const std::string command =
        R"(printf %s "$()" + ShellQuoted(SourcePath("hack/tools.sh")) + R"( path):$PATH")";
    // NOLINTNEXTLINE(bugprone-command-processor): the only input is our own path, quoted.
    const Pipe shell(popen(command.c_str(), "re"), pclose);
    std::array<char, 32768> path{};
    return BuiltPrograms().string() + ":" +
           std::string(path.data(), std::fread(path.data(), 1, path.size(), shell.get()));
  }();
  return kPath;
}

std::string SourcePath(std::string_view relative) {
  return fmt::format("{}/{}", KUBEFED_SOURCE_DIR, relative);
}

const std::filesystem::path& ScratchOnDisk() {
  static const SweptFolder kScratch(std::filesystem::temp_directory_path());
  return kScratch.folder.Path();
}

const std::filesystem::path& ScratchInMemory() {
  static const SweptFolder kScratch("/dev/shm");
  return kScratch.folder.Path();
}

uint16_t FreePort() {
  // Below Linux's ephemeral range. Counting on from a random start never offers a port twice, and keeps
  // test programs that run side by side apart.
  constexpr unsigned kFirst = 10000;
  constexpr unsigned kCount = 22000;
  static std::atomic<unsigned> next = std::random_device()() % kCount;
  for (unsigned tries = 0; tries < kCount; ++tries) {
    const auto port = static_cast<uint16_t>(kFirst + next++ % kCount);
    if (OnLoopback(bind, TcpSocket(), port)) return port;
  }
  throw std::runtime_error("no loopback port is free");
}

std::string UniqueName(std::string_view prefix) {
  return fmt::format("{}-{}", prefix, base::EncodeHex(base::RandomBytes(3)));
}

}  // namespace kubefed::e2e
