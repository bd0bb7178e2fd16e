#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/api/json/json.h"
#include "federation/base/timestamp.h"
#include "federation/client/address.h"

// The values of flags. What is not optional throws std::runtime_error.
namespace kubefed::cli {

using base::FormatDuration;
using base::ParseDuration;
using client::Address;

// "HOST:PORT", "[::1]:PORT", or ":PORT" for every interface.
[[nodiscard]] Address ParseAddress(std::string_view text);
void CheckHost(const std::string& host);

// Each item is "key=value".
[[nodiscard]] api::StringMap ParseLabels(const std::vector<std::string>& items);
// `what` is like "a member's name".
void CheckDnsLabel(std::string_view what, std::string_view name);

}  // namespace kubefed::cli
