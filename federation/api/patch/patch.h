#pragma once

#include "federation/api/schema/kind.h"

// Each throws StatusError with kube-apiserver's code, and quotes no value but a list's merge key.
namespace kubefed::api {

// RFC 7386.
[[nodiscard]] Json MergePatch(Json target, const Json& patch);
// RFC 6902, with at most 10,000 operations, which copy at most 3 MiB.
[[nodiscard]] Json JsonPatch(Json target, const Json& patch);
// A 415 for a custom kind.
[[nodiscard]] Json StrategicMergePatch(const Kind& kind, Json target, const Json& patch);

}  // namespace kubefed::api
