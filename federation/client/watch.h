#pragma once

#include "federation/base/clock.h"
#include "federation/client/transport.h"

namespace kubefed::client {

struct Watch {
  std::string target;  // A collection, with any selector.
  bool metadata_only = false;
  // The server has accepted a watch. It is called again at each renewal.
  std::function<void()> on_alive;
  // The watch was cut, and is about to be resumed.
  std::function<void()> on_cut = [] {};
  std::function<void(const api::Json& object, bool deleted)> on_event;
};

// Follows a collection from the version of a list. When the server ends the watch, or something between cuts
// it, it resumes from the last version seen. Returns when that version has expired, and throws
// api::StatusError if it cannot resume. Either way the caller must list again: after an outage, another
// cluster may stand at the address.
base::Task<> Follow(Transport& transport, base::Clock& clock, Watch watch, std::string version);

}  // namespace kubefed::client
