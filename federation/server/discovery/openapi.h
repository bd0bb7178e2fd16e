#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "federation/api/schema/kind.h"

// `path` is what follows /openapi/v3/, such as "api/v1" or "apis/apps/v1".
namespace kubefed::server {

// The reply to /openapi/v3. It is cheap: no document is built.
[[nodiscard]] api::Json OpenApiIndex(const std::vector<api::KindPtr>& kinds);
// Changes when the document does, and is as cheap, so it serves as the ETag. Empty if there is none.
[[nodiscard]] std::string OpenApiHash(const std::vector<api::KindPtr>& kinds, std::string_view path);
[[nodiscard]] std::optional<api::Json> OpenApiDocument(const std::vector<api::KindPtr>& kinds,
                                                       std::string_view path);

// /openapi/v2 holds no schema: clients need it only to exist, and then let the server validate.
inline constexpr std::string_view kOpenApiV2ProtobufType =
    "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
inline constexpr std::string_view kOpenApiV2Protobuf = "\n\0032.0";
inline constexpr std::string_view kOpenApiV2Json =
    R"({"swagger":"2.0","info":{"title":"kubefed","version":"v1"},"paths":{}})";

}  // namespace kubefed::server
