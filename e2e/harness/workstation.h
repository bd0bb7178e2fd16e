#pragma once

#include <list>

#include "e2e/harness/os/process.h"
#include "federation/base/temp_directory.h"
#include "federation/client/transport.h"

namespace kubefed::e2e {

// A user's machine: an empty HOME with a kubeconfig of its own. What its commands leave running, such as
// the hub that `kubefed init` starts, ends with it.
class Workstation {
 public:
  Workstation();

  [[nodiscard]] const std::filesystem::path& Home() const { return home_.Path(); }
  [[nodiscard]] std::filesystem::path KubeconfigPath() const { return Home() / ".kube/config"; }
  void AddContext(const std::string& name, const client::Endpoint& endpoint);
  [[nodiscard]] client::Endpoint EndpointOf(const std::string& context) const;
  // Writes a file under HOME, with its folders, and returns its whole path.
  std::string Write(const std::filesystem::path& relative, std::string_view content);

  // The first argument is the program: "kubefed", "kubectl", "helm", ...
  // Run returns stdout and throws on failure, Try returns whatever happened, and Spawn does not wait.
  std::string Run(const Arguments& arguments, const std::string& input = "");
  [[nodiscard]] Output Try(const Arguments& arguments, const std::string& input = "");
  [[nodiscard]] Process Spawn(const Arguments& arguments, const std::string& input = "") const;

  api::StringMap environment;

 private:
  Process& Keep(Process process);

  base::TempDirectory home_{ScratchOnDisk()};
  std::list<Process> processes_;
};

}  // namespace kubefed::e2e
