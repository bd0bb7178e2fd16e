#pragma once

#include <csignal>

#include "kubefed/install/data_folder.h"

namespace kubefed::cli {

// Makes `serve` close its store, finish a rotation, and go on in the same process.
inline constexpr int kReloadSignal = SIGUSR1;

// If the folder has old keys, encrypts everything under the newest and drops them. Hold the folder's lock.
void FinishKeyRotation(const DataFolder& folder);

}  // namespace kubefed::cli
