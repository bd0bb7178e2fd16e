#pragma once

#include <stdexcept>

#include "federation/api/json/status.h"
#include "federation/api/json/yaml.h"
#include "federation/api/schema/kind.h"

// For tests and fuzzers.
namespace kubefed::api {

inline const Kind& BuiltIn(std::string_view name) {
  for (const KindPtr& kind : BuiltInKinds()) {
    if (kind->name == name) return *kind;
  }
  throw std::invalid_argument("no such kind");
}

// A custom kind with one of everything.
inline constexpr std::string_view kWidgetDefinition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Weight, type: string, jsonPath: '.spec.parts[?(@.name=="a")].weight', priority: 1}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, minimum: 0, maximum: 9, description: How many there are.}
              colour: {type: string, enum: [red, green]}
              note: {type: string, nullable: true, maxLength: 5}
              port: {x-kubernetes-int-or-string: true}
              tags: {type: array, x-kubernetes-list-type: set, maxItems: 3, items: {type: string}}
              steps: {type: array, items: {type: integer}}
              settings: {type: object, additionalProperties: {type: string}}
              owner:
                type: object
                x-kubernetes-map-type: atomic
                properties: {team: {type: string}, room: {type: string}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, weight: {type: number}, spare: {type: boolean}}
          status:
            type: object
            properties: {size: {type: integer}, phase: {type: string}}
)";

inline const KindPtr& Widget() {
  static const KindPtr kWidget = KindsOfDefinition(ParseYaml(kWidgetDefinition)).front();
  return kWidget;
}

// Code zero if it did not fail.
template <typename Action>
Status FailureOf(Action action) {
  try {
    static_cast<void>(action());
  } catch (const StatusError& error) {
    return error.status;
  }
  return {.code = 0};
}

}  // namespace kubefed::api
