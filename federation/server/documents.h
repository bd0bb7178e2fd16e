#pragma once

#include <vector>

#include "federation/api/kind.h"
#include "federation/server/http.h"
#include "federation/server/route.h"

namespace kubefed::server {

// The reply to a GET of discovery or OpenAPI. Throws a 404 for any other path.
[[nodiscard]] Response ServeDocument(const std::vector<api::KindPtr>& kinds, const Request& request,
                                     const Route& route);

// The reply to /version.
[[nodiscard]] api::Json VersionInfo();

}  // namespace kubefed::server
