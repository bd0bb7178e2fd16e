#include "kubefed/commands/commands.h"

#include "kubefed/cli/session.h"
#include "kubefed/dashboard/dashboard.h"

namespace kubefed::cli {

std::vector<Command> AllCommands() {
  return {
      InitCommand(),    ServeCommand(),     StopCommand(),    DestroyCommand(),     JoinCommand(),
      UnjoinCommand(),  StatusCommand(),    PlanCommand(),    DashboardCommand(),   PauseCommand(),
      ResumeCommand(),  DrainCommand(),     ContextCommand(), CredentialsCommand(), BackupCommand(),
      RestoreCommand(), RotateKeyCommand(), VersionCommand(), CompletionCommand(),
  };
}

std::vector<Option> GlobalFlags(GlobalOptions& options) {
  return {
      {"--kubeconfig", &options.kubeconfig, "The kubeconfig file, in place of KUBECONFIG or ~/.kube/config"},
      {"--context", &options.context, "The federation's context, if it is neither current nor the only one"},
      {"-n,--namespace", &options.ns, "The namespace"},
      {"-o,--output", &options.output, "Print the result as data", false, {"json", "yaml"}},
      {"--timeout", &options.timeout, "How long the command may wait"},
  };
}

}  // namespace kubefed::cli
