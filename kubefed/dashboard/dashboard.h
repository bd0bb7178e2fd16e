#pragma once

#include "kubefed/cli/command.h"

namespace kubefed::cli {

Command DashboardCommand();

}  // namespace kubefed::cli
