#include "e2e/harness/interruption.h"

#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "federation/client/discovery.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {
namespace {

bool WasKilled(Process& process) {
  if (process.Wait().status == 128 + SIGKILL) return true;
  process.Succeed();
  return false;
}

}  // namespace

Snapshot TakeSnapshot(const client::Endpoint& server) {
  base::EventLoop loop;
  client::Client client(loop, server);
  Snapshot snapshot;
  for (const std::string& version : loop.Run(client::DiscoverVersions(client.Connection()))) {
    for (const client::ServedResource& served :
         loop.Run(client::DiscoverResources(client.Connection(), version))) {
      if (!served.stored || served.kind == "Event" || served.kind == "Lease") continue;
      const api::Json list = client.Get(client::PathOf(version, {.resource = served.resource}));
      for (api::Json item : api::ArrayAt(list, {"items"})) {
        api::Erase(item, {"status"});
        api::Erase(item, {"metadata", "managedFields"});
        api::Erase(item, {"metadata", "resourceVersion"});
        const api::Key key{served.resource, std::string(api::StringAt(item, {"metadata", "namespace"})),
                           std::string(api::StringAt(item, {"metadata", "name"}))};
        snapshot[client::PathOf(version, key)] = api::Serialize(item);
      }
    }
  }
  return snapshot;
}

std::vector<std::string> ChangesSince(const Snapshot& before, const client::Endpoint& server) {
  const Snapshot after = TakeSnapshot(server);
  std::vector<std::string> changes;
  for (const auto& [path, content] : before)
    if (!after.contains(path) || after.at(path) != content)
      changes.push_back((after.contains(path) ? "~ " : "- ") + path);
  for (const auto& [path, content] : after)
    if (!before.contains(path)) changes.push_back("+ " + path);
  return changes;
}

bool KillAfterWrite(int count, const Workstation& machine, const Arguments& command,
                    const std::vector<FaultProxy*>& proxies) {
  std::promise<pid_t> spawned;
  const std::shared_future<pid_t> pid = spawned.get_future();
  const auto left = std::make_shared<std::atomic<int>>(count);
  for (FaultProxy* proxy : proxies) {
    proxy->AfterWrite([pid, left](const ProxiedRequest& request, int /*code*/) {
      if (!request.Mentions("dryRun") && !request.Mentions("accessreviews") && --*left == 0)
        kill(pid.get(), SIGKILL);
    });
  }
  Process process = machine.Spawn(command);
  spawned.set_value(process.Pid());
  const bool killed = WasKilled(process);
  *left = -1;
  return killed;
}

bool KillAfter(base::Duration delay, Process& process) {
  std::this_thread::sleep_for(delay);
  if (process.Running()) process.Signal(SIGKILL);
  return WasKilled(process);
}

std::string FailureOf(Workstation& machine, const Arguments& command) {
  const Output output = machine.Try(command);
  if (output.status != 1 && output.status != 2)
    throw std::runtime_error("expected a failure, but the status was " + std::to_string(output.status) +
                             "\n" + output.err);
  return output.err;
}

}  // namespace kubefed::e2e
