#include "e2e/harness/api_client.h"

#include "federation/api/json/yaml.h"
#include "federation/client/curl_transport.h"
#include "federation/client/discovery.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {

api::Key ApiClient::KeyOf(const api::Json& object, std::string_view ns) {
  const std::string version(api::StringAt(object, {"apiVersion"}));
  const std::string_view kind = api::StringAt(object, {"kind"});
  const auto transport = client::CurlConnector(own_loop)(Target());
  for (const auto& served : own_loop.Run(client::DiscoverResources(*transport, version))) {
    if (served.kind != kind) continue;
    if (const auto own = api::StringAt(object, {"metadata", "namespace"}); !own.empty()) ns = own;
    return {served.resource, std::string(served.namespaced ? ns : ""),
            std::string(api::StringAt(object, {"metadata", "name"}))};
  }
  throw std::runtime_error(Target().server + " does not serve " + std::string(kind));
}

std::string ApiClient::CreateAll(std::string_view manifest, std::string_view ns) {
  std::string path;
  for (const api::Json& object : api::ParseYamlDocuments(manifest)) {
    const std::string_view version = api::StringAt(object, {"apiVersion"});
    const api::Key key = KeyOf(object, ns);
    Create(client::PathOf(version, {key.resource, key.ns}), object);
    path = client::PathOf(version, key);
  }
  return path;
}

}  // namespace kubefed::e2e
