#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/json.h"
#include "federation/base/timestamp.h"

// The values of flags. What is not optional throws std::runtime_error.
namespace kubefed::cli {

using base::FormatDuration;
using base::ParseDuration;

struct Address {
  std::string host;  // With no brackets.
  int port = 0;

  [[nodiscard]] std::string ToString() const;
  [[nodiscard]] std::string Url() const { return "https://" + ToString(); }
  [[nodiscard]] bool IsWildcard() const { return host == "0.0.0.0" || host == "::"; }
};
// "HOST:PORT", "[::1]:PORT", or ":PORT" for every interface.
[[nodiscard]] Address ParseAddress(std::string_view text);
void CheckHost(const std::string& host);

// Each item is "key=value".
[[nodiscard]] api::StringMap ParseLabels(const std::vector<std::string>& items);
// `what` is like "a member's name".
void CheckDnsLabel(std::string_view what, std::string_view name);

}  // namespace kubefed::cli
