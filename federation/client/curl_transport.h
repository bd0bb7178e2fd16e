#pragma once

#include <cstddef>

#include "federation/base/event_loop.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// A gathered reply that is longer fails. One that goes to Request::on_data has no limit.
inline constexpr size_t kMaxReplyBytes = size_t{64} << 20U;
// Per Transport. Over HTTP/2 each carries about 100 requests; further ones wait for their turn.
inline constexpr int kMaxConnections = 64;

// Makes Transports on libcurl, each with connections of its own. They speak only HTTPS, and follow no
// redirect. The loop must outlive them.
[[nodiscard]] Connector CurlConnector(base::EventLoop& loop);

}  // namespace kubefed::client
