#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kubefed::e2e {

// Where this program, kubefed and keeper were built.
[[nodiscard]] std::filesystem::path BuiltPrograms();
// PATH for the programs that we run: BuiltPrograms, the Kubernetes tools, and then our own PATH.
[[nodiscard]] const std::string& SearchPath();
// A path in the source tree: SourcePath("e2e/testdata/chart").
[[nodiscard]] std::string SourcePath(std::string_view relative);
// Folders for base::TempDirectory to work in. They go with the test program, however that dies.
[[nodiscard]] const std::filesystem::path& ScratchOnDisk();
[[nodiscard]] const std::filesystem::path& ScratchInMemory();
// A loopback port that is free, and that the kernel will not give to an outgoing connection.
[[nodiscard]] uint16_t FreePort();
// "prefix-3fa29c"
[[nodiscard]] std::string UniqueName(std::string_view prefix);

}  // namespace kubefed::e2e
