#pragma once

#include <string>

#include "kubefed/cli/command.h"
#include "kubefed/cli/session.h"

namespace kubefed::cli {

struct UnjoinOptions {
  std::string name;
  std::string context;
  std::string system_namespace;
  bool delete_copies = false;
  bool force = false;
  bool dry_run = false;
};

void Unjoin(Session& session, client::Client& hub, const UnjoinOptions& options);

// Scripts written for Federation v1 pass it to join and unjoin.
[[nodiscard]] Option IgnoredHostFlag();

}  // namespace kubefed::cli
