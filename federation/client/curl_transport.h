#pragma once

#include <cstddef>

#include "federation/base/event_loop.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// Makes Transports on libcurl, each with connections of its own. They follow no redirect, and send no
// credential over plain HTTP. The loop must outlive them.
[[nodiscard]] Connector CurlConnector(base::EventLoop& loop);

}  // namespace kubefed::client
