#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kubefed::base {

// In the name of the temporary file that a killed WritePrivateFile leaves.
inline constexpr std::string_view kUnfinishedSuffix = ".unfinished-";

// Both throw std::system_error, which names the path.
[[nodiscard]] std::string ReadFile(const std::filesystem::path& path);
// After a crash the file is whole, old or new. Only its owner can read it.
void WritePrivateFile(const std::filesystem::path& path, std::string_view content);

}  // namespace kubefed::base
