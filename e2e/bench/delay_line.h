#pragma once

#include <list>
#include <thread>

#include "e2e/harness/os/descriptor.h"
#include "e2e/harness/os/places.h"
#include "federation/client/transport.h"

namespace kubefed::e2e {

// Puts a loopback server at a distance: every byte takes `one_way` in each direction. Unlike FaultProxy it
// leaves TLS alone, so HTTP/2 passes through.
class DelayLine {
 public:
  DelayLine(client::Endpoint server, base::Duration one_way);

  [[nodiscard]] client::Endpoint Endpoint() const;

 private:
  void Accept(const std::stop_token& stop);

  client::Endpoint server_;
  base::Duration one_way_;
  uint16_t port_ = FreePort();
  Descriptor listener_ = ListenOnLoopback(port_);
  std::list<Descriptor> sockets_;
  std::list<std::jthread> directions_;
  std::jthread acceptor_;
};

}  // namespace kubefed::e2e
