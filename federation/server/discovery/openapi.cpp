#include "federation/server/discovery/openapi.h"

#include <map>

#include <fmt/core.h>

#include "federation/api/schema/schema.h"
#include "federation/base/crypto.h"

namespace kubefed::server {
namespace {

using api::Json;
using api::JsonArray;
using api::JsonObject;
using api::Kind;

std::string DocumentPath(const Kind& kind) {
  return (kind.group.empty() ? "api/" : "apis/") + kind.ApiVersion();
}

std::string ObjectPath(const Kind& kind) {
  return fmt::format("/{}/{}{}/{{name}}", DocumentPath(kind),
                     kind.namespaced ? "namespaces/{namespace}/" : "", kind.plural);
}

// All of a kind that its document depends on.
std::string Fingerprint(const Kind& kind) { return ObjectPath(kind) + kind.name + kind.schema->Digest(); }

std::string HashOf(std::string_view fingerprints) { return base::EncodeHex(base::Sha256(fingerprints)); }

JsonObject GroupVersionKind(const Kind& kind) {
  return {{"group", kind.group}, {"version", kind.version}, {"kind", kind.name}};
}

// Clients read this one operation to find a kind's schema, its patch types, and that the server validates.
JsonObject PatchOperation(const Kind& kind) {
  const auto parameter = [](std::string_view name, std::string_view in) {
    return JsonObject{
        {"name", name}, {"in", in}, {"required", in == "path"}, {"schema", JsonObject{{"type", "string"}}}};
  };
  JsonArray parameters;
  parameters.push_back(parameter("name", "path"));
  if (kind.namespaced) parameters.push_back(parameter("namespace", "path"));
  for (const std::string_view name : {"dryRun", "fieldManager", "fieldValidation"})
    parameters.push_back(parameter(name, "query"));

  Json operation = JsonObject{{"parameters", std::move(parameters)},
                              {"x-kubernetes-action", "patch"},
                              {"x-kubernetes-group-version-kind", GroupVersionKind(kind)}};
  for (const std::string type :
       {"apply-patch+yaml", "json-patch+json", "merge-patch+json", "strategic-merge-patch+json"}) {
    if (!kind.custom || !type.starts_with("strategic"))
      api::Ensure(operation, {"requestBody", "content", "application/" + type}).emplace_object();
  }
  api::Ensure(operation, {"responses", "200", "description"}) = "OK";
  api::Ensure(operation, {"responses", "200", "content", "application/json", "schema", "$ref"}) =
      std::string(api::kReferencePrefix) + kind.schema->Name();
  return std::move(operation.get_object());
}

}  // namespace

Json OpenApiIndex(const std::vector<api::KindPtr>& kinds) {
  std::map<std::string, std::string> fingerprints;
  for (const api::KindPtr& kind : kinds) fingerprints[DocumentPath(*kind)] += Fingerprint(*kind);
  Json index;
  for (const auto& [path, text] : fingerprints)
    api::Ensure(index, {"paths", path, "serverRelativeURL"}) =
        fmt::format("/openapi/v3/{}?hash={}", path, HashOf(text));
  return index;
}

std::string OpenApiHash(const std::vector<api::KindPtr>& kinds, std::string_view path) {
  std::string fingerprints;
  for (const api::KindPtr& kind : kinds) {
    if (DocumentPath(*kind) == path) fingerprints += Fingerprint(*kind);
  }
  return fingerprints.empty() ? "" : HashOf(fingerprints);
}

std::optional<Json> OpenApiDocument(const std::vector<api::KindPtr>& kinds, std::string_view path) {
  JsonObject paths;
  JsonObject schemas;
  for (const api::KindPtr& kind : kinds) {
    if (DocumentPath(*kind) != path) continue;
    api::Ensure(paths[ObjectPath(*kind)], {"patch"}) = PatchOperation(*kind);
    kind->schema->Collect(schemas);
    api::Ensure(schemas[kind->schema->Name()], {"x-kubernetes-group-version-kind"})
        .emplace_array()
        .push_back(GroupVersionKind(*kind));
  }
  if (paths.empty()) return std::nullopt;
  Json document =
      JsonObject{{"openapi", "3.0.0"}, {"info", JsonObject{{"title", "kubefed"}, {"version", "v1"}}}};
  api::Ensure(document, {"paths"}) = std::move(paths);
  api::Ensure(document, {"components", "schemas"}) = std::move(schemas);
  return document;
}

}  // namespace kubefed::server
