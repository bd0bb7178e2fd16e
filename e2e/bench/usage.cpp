#include "e2e/bench/usage.h"

#include <fstream>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>

#include "e2e/bench/report.h"
#include "e2e/harness/os/descriptor.h"
#include "e2e/harness/os/places.h"
#include "e2e/harness/os/wait.h"
#include "federation/base/crypto.h"
#include "federation/base/temp_directory.h"

namespace kubefed::e2e {

using namespace std::chrono_literals;

double Timed(const std::function<void()>& work) {
  const base::Instant start = Now();
  work();
  return Seconds(Now() - start);
}

double CpuSeconds(const Pids& processes) {
  double total = 0;
  for (const pid_t process : processes) {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
      throw std::runtime_error(fmt::format("process {} is not running", process));
    total += Seconds(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
  }
  return total;
}

double ResidentMib(const Pids& processes, bool with_files) {
  double pages = 0;
  for (const pid_t process : processes) {
    double mapped = 0;
    double resident = 0;
    double of_files = 0;
    if (!(std::ifstream(fmt::format("/proc/{}/statm", process)) >> mapped >> resident >> of_files))
      throw std::runtime_error(fmt::format("process {} is not running", process));
    pages += with_files ? resident : resident - of_files;
  }
  return pages * getpagesize() / (1 << 20);
}

double PeakMib(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kib) return kib / 1024;
  }
  throw std::runtime_error(fmt::format("process {} is not running", process));
}

void Settle(const Pids& processes) {
  const auto quiet = [&] {
    const double before = CpuSeconds(processes);
    std::this_thread::sleep_for(300ms);
    return CpuSeconds(processes) - before < 0.03;
  };
  Eventually("the hub goes idle", quiet, 10min);
}

double DiskSyncSeconds(base::Duration pause) {
  const base::TempDirectory folder(ScratchOnDisk());
  const Descriptor file(open((folder.Path() / "block").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::vector<double> samples(21);
  for (double& sample : samples) {
    const std::string block = base::RandomBytes(4096);
    std::this_thread::sleep_for(pause);
    sample = Timed([&] {
      if (pwrite(file.Get(), block.data(), block.size(), 0) < 0 || fdatasync(file.Get()) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot time the disk");
    });
  }
  return Median(samples);
}

}  // namespace kubefed::e2e
