#pragma once

#include <string>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::cli {

// The objects in files, in folders' .yaml, .yml and .json files, or with "-" on stdin, as kubectl reads them.
// Throws, naming the file.
[[nodiscard]] std::vector<api::Json> ReadManifests(const std::vector<std::string>& sources, bool recursive);

}  // namespace kubefed::cli
