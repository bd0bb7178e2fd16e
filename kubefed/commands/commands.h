#pragma once

#include "kubefed/cli/command.h"

namespace kubefed::cli {

Command BackupCommand();
Command CompletionCommand();
Command ContextCommand();
Command CredentialsCommand();
Command DestroyCommand();
Command DrainCommand();
Command InitCommand();
Command JoinCommand();
Command PauseCommand();
Command PlanCommand();
Command RestoreCommand();
Command ResumeCommand();
Command RotateKeyCommand();
Command ServeCommand();
Command StatusCommand();
Command StopCommand();
Command UnjoinCommand();
Command VersionCommand();

}  // namespace kubefed::cli
