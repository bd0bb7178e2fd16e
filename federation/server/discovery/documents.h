#pragma once

#include <functional>
#include <vector>

#include "federation/api/schema/kind.h"
#include "federation/server/http/http.h"
#include "federation/server/http/route.h"

namespace kubefed::server {

// The reply to a GET of discovery or OpenAPI. Throws a 404 for any other path.
[[nodiscard]] Response ServeDocument(const std::vector<api::KindPtr>& kinds, const Request& request,
                                     const Route& route);

// `kubectl explain` reads the same OpenAPI documents as `kubectl apply`, but only it shows their prose.
[[nodiscard]] bool WantsDescriptions(const Request& request, const Route& route);
// The document, with the descriptions of the one that `fetch` gives for its path.
base::Task<Response> ServeDescribed(const std::vector<api::KindPtr>& kinds, const Route& route,
                                    const std::function<base::Task<api::Json>(std::string)>& fetch);

// The reply to /version.
[[nodiscard]] api::Json VersionInfo();

}  // namespace kubefed::server
