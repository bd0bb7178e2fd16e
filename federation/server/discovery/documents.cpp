#include "federation/server/discovery/documents.h"

#include "federation/api/schema/discovered_schema.h"
#include "federation/server/discovery/discovery.h"
#include "federation/server/discovery/openapi.h"

namespace kubefed::server {
namespace {

constexpr std::string_view kOpenApiV3 = "/openapi/v3/";

bool Accepts(const Request& request, std::string_view part) { return request.accept.contains(part); }

Response Found(const std::optional<api::Json>& document) {
  if (!document) throw NoSuchPath();
  return JsonResponse(*document);
}

Response ServeOpenApi(const std::vector<api::KindPtr>& kinds, const Request& request, std::string_view path) {
  const std::string hash = OpenApiHash(kinds, path);
  if (hash.empty()) throw NoSuchPath();
  const std::string tag = '"' + hash + '"';
  Response response =
      request.if_none_match == tag ? Response{.code = 304} : Found(OpenApiDocument(kinds, path));
  response.headers.emplace_back("ETag", tag);
  return response;
}

}  // namespace

Response ServeDocument(const std::vector<api::KindPtr>& kinds, const Request& request, const Route& route) {
  const std::string_view path = route.path;
  if (path == "/openapi/v2") {
    if (!Accepts(request, "protobuf")) return {.body = std::string(kOpenApiV2Json)};
    return {.content_type = std::string(kOpenApiV2ProtobufType), .body = std::string(kOpenApiV2Protobuf)};
  }
  if (path == "/openapi/v3") return JsonResponse(OpenApiIndex(kinds));
  if (path.starts_with(kOpenApiV3)) return ServeOpenApi(kinds, request, path.substr(kOpenApiV3.size()));
  if ((path == "/api" || path == "/apis") && Accepts(request, "v=v2;as=APIGroupDiscoveryList")) {
    return {.content_type = std::string(kAggregatedDiscoveryType),
            .body = api::Serialize(AggregatedDiscovery(kinds, path))};
  }
  return Found(LegacyDiscovery(kinds, path));
}

bool WantsDescriptions(const Request& request, const Route& route) {
  return request.method == "GET" && request.kubectl_command == "kubectl explain" &&
         route.path.starts_with(kOpenApiV3);
}

// It has no ETag, since the descriptions can change while the hash does not.
base::Task<Response> ServeDescribed(const std::vector<api::KindPtr>& kinds, const Route& route,
                                    const std::function<base::Task<api::Json>(std::string)>& fetch) {
  const std::string path = route.path.substr(kOpenApiV3.size());
  std::optional<api::Json> document = OpenApiDocument(kinds, path);
  if (!document) throw NoSuchPath();
  const api::Json described = co_await fetch(path);
  api::CopyDescriptions(described, *document);
  co_return JsonResponse(*document);
}

// Charts compare this with their kubeVersion, so it is that of the built-in kinds, with no pre-release part.
api::Json VersionInfo() {
  return api::JsonObject{{"major", "1"}, {"minor", "34"}, {"gitVersion", "v1.34.3+kubefed"}};
}

}  // namespace kubefed::server
