#include "e2e/harness/workstation.h"

#include "federation/base/files.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {

Workstation::Workstation() {
  environment = {{"HOME", Home()},
                 {"KUBECONFIG", KubeconfigPath()},
                 {"XDG_CACHE_HOME", Home() / ".cache"},
                 {"XDG_CONFIG_HOME", Home() / ".config"},
                 {"XDG_DATA_HOME", Home() / ".local/share"},
                 {"XDG_STATE_HOME", Home() / ".local/state"}};
}

void Workstation::AddContext(const std::string& name, const client::Endpoint& endpoint) {
  client::Kubeconfig({KubeconfigPath()}).Put({.name = name, .endpoint = endpoint});
}

client::Endpoint Workstation::EndpointOf(const std::string& context) const {
  return client::Kubeconfig({KubeconfigPath()}).Resolve(context);
}

std::string Workstation::Write(const std::filesystem::path& relative, std::string_view content) {
  const std::filesystem::path file = Home() / relative;
  std::filesystem::create_directories(file.parent_path());
  base::WritePrivateFile(file, content);
  return file;
}

std::string Workstation::Run(const Arguments& arguments, const std::string& input) {
  return Keep(Spawn(arguments, input)).Succeed();
}

Output Workstation::Try(const Arguments& arguments, const std::string& input) {
  return Keep(Spawn(arguments, input)).Wait();
}

Process Workstation::Spawn(const Arguments& arguments, const std::string& input) const {
  return Process({arguments, environment, input});
}

Process& Workstation::Keep(Process process) {
  processes_.remove_if([](Process& earlier) { return earlier.Gone(); });
  return processes_.emplace_back(std::move(process));
}

}  // namespace kubefed::e2e
