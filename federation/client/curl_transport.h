#pragma once

#include <cstddef>

#include "federation/base/event_loop.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// A gathered reply that is longer fails. One that goes to Request::on_data has no limit.
inline constexpr size_t kMaxReplyBytes = size_t{64} << 20U;
// Per Transport. Each carries one request over HTTP/1.1 and up to 100 over HTTP/2; the rest wait their turn.
inline constexpr long kMaxConnections = 256;

// Makes Transports on libcurl, each with connections of its own. They follow no redirect, and send no
// credential over plain HTTP. The loop must outlive them.
[[nodiscard]] Connector CurlConnector(base::EventLoop& loop);

}  // namespace kubefed::client
