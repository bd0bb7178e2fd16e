#include "kubefed/install/local_hub.h"

#include <array>
#include <csignal>
#include <random>
#include <set>

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "federation/base/files.h"
#include "kubefed/install/hub_context.h"

namespace kubefed::cli {
namespace {

// Below the ports that the kernel hands to outgoing connections, so it is still free after a restart.
constexpr int kLowestPort = 20000;
constexpr int kHighestPort = 29999;

std::error_code TryToListen(const Address& address) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found))
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", address.host, gai_strerror(error)));
  const int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = bind(descriptor, found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
  close(descriptor);
  freeaddrinfo(found);
  return {error, std::generic_category()};
}

pid_t SpawnServe(const DataFolder& folder) {
  std::array<std::string, 4> words{std::filesystem::read_symlink("/proc/self/exe"), "serve", "--data-dir",
                                   folder.Path()};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data(),
                                       nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, folder.Log().c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // It outlives this command, so it must hold none of the caller's pipes, terminal or folder.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start the hub");
  return child;
}

std::string LastLineOf(const std::filesystem::path& file) {
  std::string text = base::ReadFile(file);
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

void Start(Session& session, const DataFolder& folder) {
  client::Client hub = ConnectLocally(session, folder);
  std::optional<pid_t> child;
  if (!folder.Holder()) child = SpawnServe(folder);
  session.WaitFor([&]() -> std::optional<std::string> {
    // Ours may have lost the lock to one that an interrupted run started.
    if (child && waitpid(*child, nullptr, WNOHANG) == *child) child.reset();
    if (!child && !folder.Holder())
      throw std::runtime_error(fmt::format("the hub ended; the last line of {} is: {}", folder.Log().string(),
                                           LastLineOf(folder.Log())));
    if (child && folder.Holder() != child) return "it is starting";
    return WhyNotReady(hub);
  });
  session.progress.Done("ready at " + hub.Target().server);
}

void Stop(Session& session, const DataFolder& folder) {
  if (!folder.Holder()) return session.progress.Done("it was not running");
  // Replicas may share the folder.
  std::set<pid_t> signalled;
  session.WaitFor([&]() -> std::optional<std::string> {
    const std::optional<pid_t> hub = folder.Holder();
    if (!hub) return std::nullopt;
    if (signalled.insert(*hub).second && kill(*hub, SIGTERM) != 0 && errno != ESRCH)
      throw std::system_error(errno, std::generic_category(), fmt::format("cannot signal process {}", *hub));
    return fmt::format("process {} is finishing its requests", *hub);
  });
}

}  // namespace

Option DataDirFlag(std::string& data_dir) {
  return {"--data-dir", &data_dir, "The hub's folder, if not that of the federation's context"};
}

DataFolder FindDataFolder(Session& session, const std::string& data_dir) {
  if (!data_dir.empty()) return DataFolder(data_dir);
  const std::string context = session.HubContext();
  const std::string recorded = session.Kubeconfig().FederationOf(context).data_dir;
  if (recorded.empty())
    throw std::runtime_error(
        fmt::format("context {} names no hub on this machine; give --data-dir", context));
  return DataFolder(recorded);
}

Address ReserveAddress(Address address) {
  const bool any = address.port == 0;
  std::random_device random;
  std::error_code error;
  for (int attempts = any ? 100 : 1; attempts > 0; --attempts) {
    if (any) address.port = std::uniform_int_distribution(kLowestPort, kHighestPort)(random);
    error = TryToListen(address);
    if (!error) return address;
  }
  throw std::runtime_error(
      fmt::format("cannot listen on {}: {}; choose another --listen", address.ToString(), error.message()));
}

client::Client ConnectLocally(Session& session, const DataFolder& folder) {
  const Identity identity = folder.Read();
  FederationConfig config = identity.Config();
  config.hosts.clear();
  return session.Connect(AdminEndpoint(identity, config.Advertised(), session.loop.Today()));
}

std::optional<std::string> WhyNotReady(client::Client& hub) {
  const client::Response response = hub.Send({.target = "/readyz", .timeout = std::chrono::seconds(5)});
  if (response.Ok()) return std::nullopt;
  return response.Failure().message;
}

Step StartHub(Session& session, const DataFolder& folder) {
  return {"Start the hub", [&session, folder] { Start(session, folder); }};
}

Step StopHub(Session& session, const DataFolder& folder) {
  return {"Stop the hub", [&session, folder] { Stop(session, folder); }};
}

Step WriteLocalContext(Session& session, const DataFolder& folder, const std::string& name) {
  return {"Write kubeconfig context " + name, [&session, folder, name] {
            const Identity identity = folder.Read();
            const FederationConfig config = identity.Config();
            PutContext(session, name, AdminEndpoint(identity, config.Advertised(), session.loop.Today()),
                       {.uid = config.uid, .data_dir = folder.Path()});
          }};
}

}  // namespace kubefed::cli
