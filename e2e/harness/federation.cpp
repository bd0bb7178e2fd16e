#include "e2e/harness/federation.h"

#include <csignal>

#include <fmt/core.h>

#include "e2e/harness/os/wait.h"

namespace kubefed::e2e {
namespace {

Arguments Command(const char* program, Arguments arguments) {
  arguments.emplace(arguments.begin(), program);
  return arguments;
}

}  // namespace

Federation::Federation(std::string name, Arguments init_flags) : name_(std::move(name)) {
  init_flags.insert(init_flags.begin(), {"init", name_, "--no-start", "--data-dir", DataDir(), "--listen",
                                         fmt::format("127.0.0.1:{}", FreePort())});
  Kubefed(std::move(init_flags));
  hub_api_.emplace(EndpointOf(name_));
  StartHub();
}

void Federation::Join(Member& member, const std::string& labels) {
  Join(member.Name(), member.Endpoint(), labels);
}

void Federation::Join(const std::string& name, const client::Endpoint& endpoint, const std::string& labels) {
  AddContext(name, endpoint);
  Arguments arguments{"join", name, "--cluster-context", name};
  if (!labels.empty()) arguments.push_back("--labels=" + labels);
  Kubefed(std::move(arguments));
}

std::string Federation::Kubectl(Arguments arguments, const std::string& input) {
  return Run(Command("kubectl", std::move(arguments)), input);
}
std::string Federation::Helm(Arguments arguments) { return Run(Command("helm", std::move(arguments))); }
std::string Federation::Kubefed(Arguments arguments) { return Run(Command("kubefed", std::move(arguments))); }
std::string Federation::Apply(const std::string& manifest) { return Kubectl({"apply", "-f", "-"}, manifest); }

void Federation::KillHub() { EndHub(SIGKILL, 128 + SIGKILL); }
void Federation::StopHub() { EndHub(SIGTERM, 0); }

void Federation::EndHub(int signal, int expected_status) {
  if (!hub_) return;
  hub_->Signal(signal);
  const Output output = hub_->Wait(std::chrono::seconds(30));
  earlier_logs_ += output.err;
  hub_.reset();
  if (output.status != expected_status)
    throw std::runtime_error(fmt::format("the hub ended with status {}\n{}", output.status, output.err));
}

void Federation::StartHub() {
  hub_ = Spawn({"kubefed", "serve", "--data-dir", DataDir()});
  Eventually(
      "the hub is ready", [&] { return !hub_->Running() || Hub().Send({.target = "/readyz"}).Ok(); },
      std::chrono::minutes(2));
  if (!hub_->Running()) StopHub();
}

pid_t Federation::HubPid() const { return hub_.value().Pid(); }

std::string Federation::HubLog() const { return earlier_logs_ + (hub_ ? hub_->Err() : ""); }

}  // namespace kubefed::e2e
