#pragma once

#include "e2e/harness/member.h"
#include "e2e/harness/workstation.h"

namespace kubefed::e2e {

// A federation that the built `kubefed init` made on a workstation, with `kubefed serve` running. The hub is
// the current context, so Run({"kubectl", ...}) reaches it; each member's context has the member's name.
class Federation : public Workstation {
 public:
  explicit Federation(std::string name = UniqueName("fed"), Arguments init_flags = {});

  [[nodiscard]] const std::string& Name() const { return name_; }
  [[nodiscard]] std::filesystem::path DataDir() const { return Home() / "data"; }
  // As its administrator.
  ApiClient& Hub() { return *hub_api_; }

  // Runs `kubefed join`. `labels` is "region=eu,tier=prod".
  void Join(Member& member, const std::string& labels = "");
  // The same at any endpoint, such as a FaultProxy's.
  void Join(const std::string& name, const client::Endpoint& endpoint, const std::string& labels = "");

  // Short for Run({"kubectl", ...}) and so on.
  std::string Kubectl(Arguments arguments, const std::string& input = "");
  std::string Helm(Arguments arguments);
  std::string Kubefed(Arguments arguments);
  // `kubectl apply -f -`
  std::string Apply(const std::string& manifest);

  // SIGKILL; SIGTERM, which must end it with status 0; and a start that waits for /readyz.
  void KillHub();
  void StopHub();
  void StartHub();
  [[nodiscard]] pid_t HubPid() const;
  // What the hub has printed, in all its runs.
  [[nodiscard]] std::string HubLog() const;

 private:
  void EndHub(int signal, int expected_status);

  std::string name_;
  std::optional<Process> hub_;
  std::optional<ApiClient> hub_api_;
  std::string earlier_logs_;
};

}  // namespace kubefed::e2e
