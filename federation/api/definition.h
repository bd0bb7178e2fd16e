#pragma once

#include "federation/api/kind.h"

// Kinds from what API servers and CustomResourceDefinitions say of them.
namespace kubefed::api {

// From an entry of aggregated discovery, without a schema. A scale has the usual paths.
[[nodiscard]] Kind KindOfResource(std::string_view group, std::string_view version, const Json& resource);
// From one OpenAPI schema of the whole object, to which this adds apiVersion, kind and metadata.
[[nodiscard]] std::shared_ptr<const Schema> InlineSchema(const Kind& kind, Json schema);
// Whether `a` is preferred: v2, v1, v1beta2, v1beta1, v1alpha1, and then all others by name.
[[nodiscard]] bool VersionPrecedes(std::string_view a, std::string_view b);

}  // namespace kubefed::api
