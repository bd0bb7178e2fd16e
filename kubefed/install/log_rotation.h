#pragma once

#include <thread>

#include "kubefed/install/data_folder.h"

namespace kubefed::cli {

// If stderr is the folder's log, moves that aside whenever it is full, for as long as the result lives.
[[nodiscard]] std::jthread KeepRotatingLog(const DataFolder& folder);

}  // namespace kubefed::cli
