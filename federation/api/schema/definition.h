#pragma once

#include "federation/api/json/reflect.h"
#include "federation/api/schema/kind.h"

// Kinds from what API servers and CustomResourceDefinitions say of them.
namespace kubefed::api {

BOOST_DESCRIBE_STRUCT(PrinterColumn, (), (name, type, json_path, description, priority))
BOOST_DESCRIBE_STRUCT(ScalePaths, (), (spec_replicas, status_replicas, selector))
// All but its schema and its source.
BOOST_DESCRIBE_STRUCT(Kind, (),
                      (group, version, name, plural, singular, short_names, categories, namespaced,
                       has_status, scale, columns, custom))

// From an entry of aggregated discovery, without a schema. A scale has the usual paths.
[[nodiscard]] Kind KindOfResource(std::string_view group, std::string_view version, const Json& resource);
// Makes an OpenAPI schema one of a whole object, with apiVersion, kind and Kubernetes' own metadata.
void AddObjectFields(Json& schema);
// From one such schema, with no references of its own.
[[nodiscard]] std::shared_ptr<const Schema> InlineSchema(const Kind& kind, Json schema);
// Whether a CustomResourceDefinition lists the version, served or not.
[[nodiscard]] bool HasVersion(const Json& definition, std::string_view version);
// Whether `a` is preferred: v2, v1, v1beta2, v1beta1, v1alpha1, and then all others by name.
[[nodiscard]] bool VersionPrecedes(std::string_view a, std::string_view b);

}  // namespace kubefed::api
