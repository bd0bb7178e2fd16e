#pragma once

#include "federation/base/scheduler.h"
#include "federation/client/transport.h"

namespace kubefed::client {

struct Watch {
  std::string target;  // A collection, with any selector.
  bool metadata_only = false;
  // The server has accepted a watch. It is called again at each renewal.
  std::function<void()> on_alive;
  std::function<void(const api::Json& object, bool deleted)> on_event;
};

// Follows a collection from the version of a list, renewing the watch each time that the server ends it.
// Returns when the version has expired, and throws api::StatusError on any other failure. Either way the
// caller must list again: after a failure, another cluster may stand at the address.
base::Task<> Follow(Transport& transport, base::Scheduler& scheduler, Watch watch, std::string version);

}  // namespace kubefed::client
