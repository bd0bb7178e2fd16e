#include "e2e/harness/os/process.h"

#include <csignal>
#include <fstream>

#include <boost/algorithm/string/join.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "e2e/harness/os/descriptor.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

// In place of a pipe: it never fills up, and a daemon that keeps it open holds nobody up.
struct MemoryFile {
  [[nodiscard]] std::string Path() const { return fmt::format("/proc/self/fd/{}", descriptor.Get()); }

  Descriptor descriptor{memfd_create("output", MFD_CLOEXEC)};
};

Arguments EnvironmentOf(const Launch& launch) {
  api::StringMap variables = launch.environment;
  variables.emplace("PATH", SearchPath());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  Arguments entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(Arguments& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace

struct Process::State {
  explicit State(const Launch& launch) : command(boost::join(launch.arguments, " ")) {
    const MemoryFile input;
    std::ofstream(input.Path()) << launch.input;
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
    channel.emplace(ends[0]);
    const Descriptor theirs(ends[1]);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, input.Path().c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, out.Path().c_str(), O_WRONLY | O_APPEND, 0);
    posix_spawn_file_actions_addopen(&actions, 2, err.Path().c_str(), O_WRONLY | O_APPEND, 0);
    posix_spawn_file_actions_adddup2(&actions, theirs.Get(), 3);
    posix_spawn_file_actions_addclosefrom_np(&actions, 4);
    Arguments arguments = launch.arguments;
    arguments.insert(arguments.begin(), BuiltPrograms() / "keeper");
    Arguments environment = EnvironmentOf(launch);
    const int failure = posix_spawn(&keeper, arguments[0].c_str(), &actions, nullptr,
                                    Pointers(arguments).data(), Pointers(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw std::system_error(failure, std::generic_category(), "cannot run " + arguments[0]);
  }

  ~State() {
    shutdown(channel->Get(), SHUT_RDWR);
    waitpid(keeper, nullptr, 0);
  }

  [[nodiscard]] bool Readable(base::Duration timeout) const {
    pollfd event{channel->Get(), POLLIN};
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
    return TEMP_FAILURE_RETRY(poll(&event, 1, static_cast<int>(milliseconds))) > 0;
  }

  // The keeper sends the program's id, then its status, and closes once it has no child left.
  [[nodiscard]] int Receive() const {
    int number = 0;
    if (recv(channel->Get(), &number, sizeof number, 0) != sizeof number)
      throw std::runtime_error("lost the keeper of " + command);
    return number;
  }

  bool Ended(base::Duration timeout) {
    if (!status && Readable(timeout)) status = Receive();
    return status.has_value();
  }

  std::string command;
  MemoryFile out;
  MemoryFile err;
  std::optional<Descriptor> channel;
  pid_t keeper = 0;
  pid_t program = 0;
  std::optional<int> status;
};

Process::Process(const Launch& launch) : state_(std::make_unique<State>(launch)) {
  state_->program = state_->Receive();
}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

pid_t Process::Pid() const { return state_->program; }
bool Process::Running() { return !state_->Ended({}); }
bool Process::Gone() { return !Running() && state_->Readable({}); }

void Process::Signal(int signal) {
  if (Running()) kill(Pid(), signal);
}

std::string Process::Out() const { return base::ReadFile(state_->out.Path()); }
std::string Process::Err() const { return base::ReadFile(state_->err.Path()); }

Output Process::Wait(base::Duration timeout) {
  if (!state_->Ended(timeout)) {
    throw std::runtime_error(fmt::format("`{}` did not end in {} ms\n{}{}", state_->command,
                                         timeout.count() / 1000, Out(), Err()));
  }
  return {*state_->status, Out(), Err()};
}

std::string Process::Succeed(base::Duration timeout) {
  Output output = Wait(timeout);
  if (!output.Ok()) {
    throw std::runtime_error(fmt::format("`{}` ended with status {}\n{}{}", state_->command, output.status,
                                         output.out, output.err));
  }
  return std::move(output.out);
}

}  // namespace kubefed::e2e
