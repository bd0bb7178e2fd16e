#pragma once

#include <filesystem>
#include <string>

namespace kubefed::base {

// Empty if the variable is not set.
[[nodiscard]] std::string Environment(const char* name);
// Throws if HOME is not set.
[[nodiscard]] std::filesystem::path HomeFolder();

}  // namespace kubefed::base
