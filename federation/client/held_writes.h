#pragma once

#include "federation/base/clock.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// Makes Transports that ask `may_write` just before each request but a GET, and hold it back until the
// answer is yes.
[[nodiscard]] Connector HoldingWrites(Connector connect, base::Clock& clock, std::function<bool()> may_write);

}  // namespace kubefed::client
