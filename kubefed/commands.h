#pragma once

#include "kubefed/command.h"

namespace kubefed::cli {

Command BackupCommand();
Command CompletionCommand();
Command ContextCommand();
Command CredentialsCommand();
Command DestroyCommand();
Command InitCommand();
Command JoinCommand();
Command RestoreCommand();
Command RotateKeyCommand();
Command ServeCommand();
Command StopCommand();
Command UnjoinCommand();
Command VersionCommand();

}  // namespace kubefed::cli
