#pragma once

#include <string>
#include <string_view>

#include "federation/api/json.h"

namespace kubefed::client {

// The text of a kubeconfig that reads as `wanted`. If `original` is block-style YAML, only the entries that
// change are touched, so its comments and layout stay. Anything else is written afresh, JSON as JSON.
[[nodiscard]] std::string RewriteKubeconfig(std::string_view original, const api::Json& wanted);

}  // namespace kubefed::client
