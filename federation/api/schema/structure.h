#pragma once

#include <string>
#include <vector>

#include "federation/api/json/status.h"
#include "federation/api/schema/kind.h"

namespace kubefed::api {

enum class FieldValidation { kIgnore, kWarn, kStrict };

struct StructureOptions {
  FieldValidation validation = FieldValidation::kWarn;
  // The object is a patch's result, so what would be a 400 in a body is a 422.
  bool patched = false;
  // From the body's parser.
  std::vector<std::string> duplicates;
  std::vector<std::string> unknown;
  // The stored object, if any. What a custom resource keeps from it need not meet a schema made stricter.
  const Json* before = nullptr;
};

// Checks an object against its kind's schema, and drops nulls and unknown fields. Throws StatusError as
// kube-apiserver would, naming fields and never values. Returns the texts of Warning headers.
std::vector<std::string> CheckStructure(const Kind& kind, Json& object, const StructureOptions& options = {});

// What is wrong with a CustomResourceDefinition's names, scope, versions and schemas.
[[nodiscard]] std::vector<Cause> CheckDefinition(const Json& definition);

}  // namespace kubefed::api
