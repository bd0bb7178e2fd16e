#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "federation/api/schema/kind.h"

// What the hub says it serves: the given kinds with their subresources, and the self-subject reviews.
namespace kubefed::server {

inline constexpr std::string_view kAggregatedDiscoveryType =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

// The reply to /api, /api/v1, /apis, /apis/GROUP or /apis/GROUP/VERSION, if that is served.
[[nodiscard]] std::optional<api::Json> LegacyDiscovery(const std::vector<api::KindPtr>& kinds,
                                                       std::string_view path);
// The reply to /api or /apis for a client that accepts kAggregatedDiscoveryType.
[[nodiscard]] api::Json AggregatedDiscovery(const std::vector<api::KindPtr>& kinds, std::string_view path);

}  // namespace kubefed::server
