#include "federation/client/config/exec_plugin.h"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "federation/api/json/reflect.h"
#include "federation/base/crypto.h"

namespace kubefed::client {
namespace {

constexpr std::string_view kCurrentVersion = "client.authentication.k8s.io/v1";
constexpr std::string_view kBetaVersion = "client.authentication.k8s.io/v1beta1";
// Long enough to sign in through a browser.
constexpr auto kPatience = std::chrono::minutes(3);
constexpr size_t kMaxOutputBytes = size_t{1} << 20U;

struct Invocation {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  bool interactive = false;
};

std::vector<char*> PointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// None if it takes too long or is too much.
std::optional<std::string> ReadToEnd(int descriptor) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::string output;
  std::array<char, 4096> block{};
  while (output.size() <= kMaxOutputBytes) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd waited{.fd = descriptor, .events = POLLIN};
    if (left.count() <= 0 || poll(&waited, 1, static_cast<int>(left.count())) <= 0) break;
    const ssize_t size = read(descriptor, block.data(), block.size());
    if (size <= 0) return output;
    output.append(block.data(), static_cast<size_t>(size));
  }
  return std::nullopt;
}

std::string OutputOf(Invocation invocation) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (!invocation.interactive)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, invocation.arguments.front().c_str(), &actions, nullptr,
                   PointersTo(invocation.arguments).data(), PointersTo(invocation.environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const auto output = failure == 0 ? ReadToEnd(ends[0]) : std::nullopt;
  close(ends[0]);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), "it cannot be started");

  if (!output) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!output) throw std::runtime_error("it printed too much, or did not finish in time");
  if (!WIFEXITED(status)) throw std::runtime_error("it was ended by a signal");
  if (WEXITSTATUS(status) != 0)
    throw std::runtime_error(fmt::format("it exited with status {}", WEXITSTATUS(status)));
  return *output;
}

api::Json ClusterInfo(const api::Json& cluster, const Endpoint& endpoint) {
  api::Json info = api::JsonObject{{"server", endpoint.server}};
  for (const std::string_view key : {"tls-server-name", "insecure-skip-tls-verify", "proxy-url"})
    if (const api::Json* value = api::Find(cluster, {key})) api::Ensure(info, {key}) = *value;
  if (!endpoint.authority.empty())
    api::Ensure(info, {"certificate-authority-data"}) = base::EncodeBase64(endpoint.authority);
  for (const api::Json& extension : api::ArrayAt(cluster, {"extensions"}))
    if (api::StringAt(extension, {"name"}) == "client.authentication.k8s.io/exec")
      api::Ensure(info, {"config"}) = api::ObjectAt(extension, {"extension"});
  return info;
}

Invocation InvocationOf(const api::Json& exec, const api::Json& cluster, const std::filesystem::path& folder,
                        const Endpoint& endpoint) {
  const std::string_view mode = api::StringAt(exec, {"interactiveMode"});
  Invocation invocation{.arguments = api::FromJson<std::vector<std::string>>(api::ArrayAt(exec, {"args"})),
                        .interactive = mode != "Never" && isatty(STDIN_FILENO) != 0};
  if (mode == "Always" && !invocation.interactive) throw std::runtime_error("it needs a terminal");
  const std::filesystem::path command = api::StringAt(exec, {"command"});
  invocation.arguments.insert(invocation.arguments.begin(),
                              command.has_parent_path() ? folder / command : command);

  api::Json info =
      api::JsonObject{{"kind", "ExecCredential"}, {"apiVersion", api::StringAt(exec, {"apiVersion"})}};
  api::Ensure(info, {"spec", "interactive"}) = invocation.interactive;
  if (api::BoolAt(exec, {"provideClusterInfo"}))
    api::Ensure(info, {"spec", "cluster"}) = ClusterInfo(cluster, endpoint);

  api::StringMap added{{"KUBERNETES_EXEC_INFO", api::Serialize(info)}};
  for (const api::Json& variable : api::ArrayAt(exec, {"env"}))
    added[std::string(api::StringAt(variable, {"name"}))] = api::StringAt(variable, {"value"});
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view line = *variable;
    if (!added.contains(line.substr(0, line.find('=')))) invocation.environment.emplace_back(line);
  }
  for (const auto& [name, value] : added) invocation.environment.push_back(fmt::format("{}={}", name, value));
  return invocation;
}

void TakeCredential(const api::Json& reply, std::string_view version, Endpoint& endpoint) {
  if (const auto printed = api::StringAt(reply, {"apiVersion"}); printed != version)
    throw std::runtime_error(
        fmt::format("it printed version \"{}\", but {} is needed; upgrade it", printed, version));
  endpoint.token = api::StringAt(reply, {"status", "token"});
  endpoint.certificate = api::StringAt(reply, {"status", "clientCertificateData"});
  endpoint.key = api::StringAt(reply, {"status", "clientKeyData"});
  if (endpoint.token.empty() && (endpoint.certificate.empty() || endpoint.key.empty()))
    throw std::runtime_error("it printed neither a token nor a certificate with its key");
}

}  // namespace

void RunExecPlugin(const api::Json& exec, const api::Json& cluster, const std::filesystem::path& folder,
                   Endpoint& endpoint) {
  const std::string plugin = fmt::format("credential plugin {}", api::StringAt(exec, {"command"}));
  const std::string_view version = api::StringAt(exec, {"apiVersion"});
  try {
    if (version != kCurrentVersion && version != kBetaVersion)
      throw std::runtime_error(
          fmt::format("the kubeconfig asks it for version \"{}\", but {} or {} is needed", version,
                      kCurrentVersion, kBetaVersion));
    TakeCredential(api::ParseJson(OutputOf(InvocationOf(exec, cluster, folder, endpoint))), version,
                   endpoint);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("{}: {}. {}", plugin, error.what(), api::StringAt(exec, {"installHint"})));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", plugin, error.what()));
  }
}

}  // namespace kubefed::client
