#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include <sys/types.h>

#include "federation/base/timestamp.h"

// What work costs in time, CPU and memory.
namespace kubefed::e2e {

using Pids = std::vector<pid_t>;

[[nodiscard]] inline base::Instant Now() { return std::chrono::steady_clock::now(); }
[[nodiscard]] inline double Seconds(std::chrono::duration<double> duration) { return duration.count(); }
double Timed(const std::function<void()>& work);

// Summed over the processes and all their threads.
[[nodiscard]] double CpuSeconds(const Pids& processes);
// The files are the program and its libraries, whose pages other processes share.
[[nodiscard]] double ResidentMib(const Pids& processes, bool with_files = true);
// The most that has been resident at once.
[[nodiscard]] double PeakMib(pid_t process);
// Waits until they are nearly idle, so that the work that they put off is counted.
void Settle(const Pids& processes);

// The median seconds that it takes to overwrite one block of a file beside the hub's store and sync it.
[[nodiscard]] double DiskSyncSeconds(base::Duration pause);

}  // namespace kubefed::e2e
