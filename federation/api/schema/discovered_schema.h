#pragma once

#include "federation/api/schema/definition.h"
#include "federation/api/schema/schema.h"

namespace kubefed::api {

// The minor version of Kubernetes that the built-in kinds come from.
inline constexpr int kBuiltInMinorVersion = 34;

// What the hub has read from its members about one apiVersion. Members may differ, so it holds the union of
// their fields and none of their limits: the hub places what any member would, and each member judges its
// copy.
struct DiscoveredSchema {
  std::vector<Kind> kinds;  // Without schemas.
  StringMap roots;          // The definition of each plural.
  Definitions definitions;  // Those that add to the built-in ones.
};
BOOST_DESCRIBE_STRUCT(DiscoveredSchema, (), (kinds, roots, definitions))

// The kinds in a member's APIResourceList that the hub could store, without schemas.
[[nodiscard]] std::vector<Kind> StorableKinds(std::string_view api_version, const Json& resource_list);
// Takes the columns and the scale, which neither discovery nor OpenAPI gives.
void CompleteFromDefinition(Kind& kind, const Json& definition);

// Adds those of the kinds that the member's OpenAPI v3 document describes.
void Learn(DiscoveredSchema& discovered, const std::vector<Kind>& kinds, const Json& document);
void Unlearn(DiscoveredSchema& discovered, std::string_view plural);
// A member can add fields to a built-in kind, and change nothing else of it.
[[nodiscard]] std::vector<KindPtr> KindsOfSchema(DiscoveredSchema discovered);

// Gives the schemas of one OpenAPI document the descriptions that they lack and another has.
void CopyDescriptions(const Json& from, Json& to);

}  // namespace kubefed::api
