#pragma once

#include <string_view>

#include "federation/api/json/json.h"

namespace kubefed::api {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";

// A request body as JSON, with the apiVersion and kind that its envelope names: any built-in kind, or
// DeleteOptions, Scale, TokenRequest or a review. Zero values that only say "unset" are left out. Fields
// that a newer client knows and we don't are named in `unknown`. Throws BadRequest.
[[nodiscard]] Json DecodeProtobuf(std::string_view body, std::vector<std::string>* unknown = nullptr);

}  // namespace kubefed::api
