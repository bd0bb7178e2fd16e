#include "federation/client/address.h"

#include <fmt/core.h>

namespace kubefed::client {

std::string Address::ToString() const {
  return !host.contains(':') ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace kubefed::client
