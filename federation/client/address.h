#pragma once

#include <string>

namespace kubefed::client {

struct Address {
  std::string host;  // With no brackets.
  int port = 0;

  [[nodiscard]] std::string ToString() const;
  [[nodiscard]] std::string Url() const { return "https://" + ToString(); }
  [[nodiscard]] bool IsWildcard() const { return host == "0.0.0.0" || host == "::"; }
};

}  // namespace kubefed::client
