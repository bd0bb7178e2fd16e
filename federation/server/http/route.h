#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "federation/api/json/json.h"
#include "federation/auth/rbac.h"

namespace kubefed::server {

// What a request's method and target ask for, unescaped.
struct Route {
  std::string scope;  // The selector of a /clusters/BASE64URL prefix.
  std::string path;   // Without that prefix.
  api::StringMap query;
  std::string verb;  // As RBAC names it.

  // The rest is empty unless the path names a resource.
  std::string group;
  std::string version;
  std::string ns;
  std::string plural;
  std::string name;
  std::string subresource;

  [[nodiscard]] std::string ApiVersion() const { return group.empty() ? version : group + "/" + version; }
  [[nodiscard]] std::string Resource() const { return group.empty() ? plural : plural + "." + group; }
  // It refers to this Route.
  [[nodiscard]] auth::Action ToAction() const;

  // Query parameters. One that is absent is empty, false or none; a bad number throws BadRequest.
  [[nodiscard]] std::string_view Text(std::string_view parameter) const;
  [[nodiscard]] bool Flag(std::string_view parameter) const;
  [[nodiscard]] std::optional<int64_t> Number(std::string_view parameter) const;
};

// Throws BadRequest.
[[nodiscard]] Route ParseRoute(std::string_view method, std::string_view target);

}  // namespace kubefed::server
