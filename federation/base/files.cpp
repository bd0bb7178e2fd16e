#include "federation/base/files.h"

#include <array>
#include <cstdio>
#include <memory>
#include <system_error>

#include <unistd.h>

namespace kubefed::base {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

void Check(bool succeeded, const char* action, const std::filesystem::path& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action + path.string());
}

}  // namespace

std::string ReadFile(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  Check(file != nullptr, "cannot read ", path);
  std::string content;
  std::array<char, 16384> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get()))
    content.append(block.data(), size);
  Check(std::ferror(file.get()) == 0, "cannot read ", path);
  return content;
}

void WritePrivateFile(const std::filesystem::path& path, std::string_view content) {
  // Write through a symbolic link, not over it.
  const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  std::string temporary = target.string().append(kUnfinishedSuffix).append("XXXXXX");
  const int descriptor = mkstemp(temporary.data());
  Check(descriptor >= 0, "cannot write ", path);
  const File file(fdopen(descriptor, "wb"));
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0 || fsync(descriptor) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    std::remove(temporary.c_str());
    errno = cause;
    Check(false, "cannot write ", path);
  }
  const File folder(std::fopen(target.parent_path().c_str(), "re"));
  Check(folder && fsync(fileno(folder.get())) == 0, "cannot write ", path);
}

}  // namespace kubefed::base
