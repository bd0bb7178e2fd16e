#include "federation/server/http/route.h"

#include <charconv>
#include <span>

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/base/crypto.h"
#include "federation/registry/rules/resources.h"
#include "selectors/selector.h"

namespace kubefed::server {
namespace {

using registry::IsOneOf;
using Segments = std::span<const std::string>;

std::string ParseScope(std::string_view encoded) {
  const std::optional<std::string> selector = base::DecodeBase64Url(encoded);
  if (!selector) throw api::BadRequest("what follows /clusters/ must be a selector in base64url");
  try {
    std::ignore = selectors::ParseClusterSelector(*selector);
  } catch (const selectors::SyntaxError& error) {
    throw api::BadRequest(fmt::format("the context's cluster selector is invalid: {}", error.what()));
  }
  return *selector;
}

void ParseResource(Segments rest, Route& route) {
  const auto take = [&rest] {
    std::string first = rest.empty() ? "" : rest.front();
    rest = rest.subspan(rest.empty() ? 0 : 1);
    return first;
  };
  const std::string root = take();
  if (root == "apis" && rest.size() > 2) {
    route.group = take();
  } else if (root != "api" || rest.size() < 2) {
    return;
  }
  route.version = take();
  if (rest.size() > 2 && rest[0] == "namespaces" && !IsOneOf(rest[2], {"status", "finalize"})) {
    take();
    route.ns = take();
  }
  route.plural = take();
  route.name = take();
  route.subresource = take();
  // Only a proxy's subresource goes on, and none is served.
  if (!rest.empty() && route.subresource != "proxy") route.plural.clear();
  // RBAC would take "deployments.apps" in the core group for another resource.
  if (route.plural.contains('.')) route.plural.clear();
}

std::string VerbOf(std::string_view method, const Route& route) {
  const bool collection = !route.plural.empty() && route.name.empty();
  if (method == "GET" && collection) return route.Flag("watch") ? "watch" : "list";
  // Load balancers probe with HEAD. As in Kubernetes, no resource takes it.
  if (method == "GET" || (method == "HEAD" && route.plural.empty())) return "get";
  if (method == "POST") return "create";
  if (method == "PUT") return "update";
  if (method == "PATCH") return "patch";
  if (method == "DELETE") return collection ? "deletecollection" : "delete";
  throw api::Failure(405, "MethodNotAllowed", "the method must be GET, POST, PUT, PATCH or DELETE");
}

}  // namespace

Route ParseRoute(std::string_view method, std::string_view target) {
  const auto url = boost::urls::parse_origin_form(target);
  if (!url) throw api::BadRequest("the request's URL is not valid; escape its special characters");
  std::vector<std::string> segments;
  for (std::string segment : url->segments()) {
    if (IsOneOf(segment, {".", ".."}) || segment.contains('/'))
      throw api::BadRequest("a part of the path may not be '.' or '..', or hold '/'");
    if (!segment.empty()) segments.push_back(std::move(segment));
  }

  Route route;
  Segments rest = segments;
  if (rest.size() >= 2 && rest[0] == "clusters") {
    route.scope = ParseScope(rest[1]);
    rest = rest.subspan(2);
  }
  for (const std::string& segment : rest) route.path.append("/").append(segment);
  for (auto parameter : url->params())
    route.query.emplace(std::move(parameter.key), std::move(parameter.value));
  ParseResource(rest, route);
  route.verb = VerbOf(method, route);
  return route;
}

auth::Action Route::ToAction() const {
  // A Namespace counts as being in itself.
  const bool is_namespace = group.empty() && plural == api::kNamespaces;
  return {.verb = verb,
          .group = group,
          .resource = plural,
          .subresource = subresource,
          .ns = is_namespace ? name : ns,
          .name = name};
}

std::string_view Route::Text(std::string_view parameter) const {
  const auto found = query.find(parameter);
  return found == query.end() ? std::string_view() : found->second;
}

bool Route::Flag(std::string_view parameter) const {
  return query.contains(parameter) && !IsOneOf(Text(parameter), {"0", "false", "False", "FALSE"});
}

std::optional<int64_t> Route::Number(std::string_view parameter) const {
  const std::string_view text = Text(parameter);
  if (text.empty()) return std::nullopt;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < 0)
    throw api::BadRequest(fmt::format("{} must be a whole number that is not negative", parameter));
  return number;
}

}  // namespace kubefed::server
