#pragma once

#include "federation/api/schema/kind.h"

// The `scale` subresource, of a kind that has one.
namespace kubefed::registry {

// An autoscaling/v1 Scale.
[[nodiscard]] api::Json ScaleOf(const api::Kind& kind, const api::Json& object);

// `object` with the replicas that `scale` asks for, and with its preconditions. Throws StatusError.
[[nodiscard]] api::Json WithScale(const api::Kind& kind, api::Json object, const api::Json& scale);

}  // namespace kubefed::registry
