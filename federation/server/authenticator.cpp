#include "federation/server/authenticator.h"

#include "federation/auth/tokens.h"
#include "federation/registry/authorizer.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::server {
namespace {

using api::Json;

constexpr int64_t kDefaultTokenSeconds = 3600;
constexpr int64_t kMinTokenSeconds = 600;
constexpr int64_t kMaxTokenSeconds = int64_t{1} << 32;

Json WhoAmI(auth::User user) {
  if (std::ranges::count(user.groups, auth::kAuthenticatedGroup) == 0)
    user.groups.emplace_back(auth::kAuthenticatedGroup);
  return api::JsonObject{
      {"userInfo", api::JsonObject{{"username", user.name}, {"groups", api::ToJson(user.groups)}}}};
}

Json CanI(const registry::Authorizer& access, const auth::User& user, const Json& review) {
  const auto about = [&](std::string_view field) {
    return api::StringAt(review, {"spec", "resourceAttributes", field});
  };
  auth::Action action = {.verb = about("verb"),
                         .group = about("group"),
                         .resource = about("resource"),
                         .subresource = about("subresource"),
                         .ns = about("namespace"),
                         .name = about("name")};
  if (const Json* other = api::Find(review, {"spec", "nonResourceAttributes"}))
    action = {.verb = api::StringAt(*other, {"verb"}), .path = api::StringAt(*other, {"path"})};
  // Discovery, OpenAPI and health are open to every user.
  const bool open = !action.path.empty() && action.verb == "get" && action.path != kMetricsPath;
  return api::JsonObject{{"allowed", open || access.Allows(user, action)}};
}

Json WhatCanI(const registry::Authorizer& access, const auth::User& user, const Json& review) {
  api::JsonArray on_resources;
  api::JsonArray on_paths;
  for (const auth::Rule* rule : access.RulesOf(user, api::StringAt(review, {"spec", "namespace"})))
    (rule->resources.empty() ? on_paths : on_resources).push_back(auth::RuleToJson(*rule));
  return api::JsonObject{
      {"resourceRules", on_resources}, {"nonResourceRules", on_paths}, {"incomplete", false}};
}

}  // namespace

std::optional<auth::User> Authenticator::Authenticate(const Request& request) const {
  if (request.user) return request.user;
  const auto claims = auth::VerifyToken(signing_key_, request.bearer_token, clock_.Today());
  if (!claims) return std::nullopt;
  const api::ObjectPtr account = registry_.Find({"serviceaccounts", claims->ns, claims->name});
  if (!account || account->uid != claims->uid || account->deleting) return std::nullopt;
  return auth::ServiceAccountUser(claims->ns, claims->name);
}

auth::User Authenticator::Actor(const Request& request) const {
  std::optional<auth::User> caller = Authenticate(request);
  if (!caller) throw Unauthorized();
  if (!request.impersonate) return std::move(*caller);

  auth::User actor = *request.impersonate;
  if (actor.name.empty()) throw api::BadRequest("Impersonate-Group needs Impersonate-User");
  const auto require = [&](std::string_view resource, std::string_view ns, std::string_view name) {
    registry_.Rights().Require(*caller,
                               {.verb = "impersonate", .resource = resource, .ns = ns, .name = name});
  };
  for (const std::string& group : actor.groups) require("groups", "", group);
  std::string_view name = actor.name;
  const size_t colon = name.find(':', auth::kServiceAccountPrefix.size());
  if (!name.starts_with(auth::kServiceAccountPrefix) || colon == std::string_view::npos) {
    require("users", "", name);
    return actor;
  }
  const std::string_view ns = name.substr(0, colon).substr(auth::kServiceAccountPrefix.size());
  name.remove_prefix(colon + 1);
  require("serviceaccounts", ns, name);
  return actor.groups.empty() ? auth::ServiceAccountUser(ns, name) : actor;
}

Json Authenticator::IssueToken(const api::Key& account, const Json& request) const {
  const api::ObjectPtr stored = registry_.Find(account);
  if (!stored) throw registry::NotFound(account);
  if (signing_key_.empty()) throw MethodNotAllowed("this server issues no tokens");
  const auto invalid = [&](std::string field, std::string_view problem) {
    return api::Invalid("authentication.k8s.io", "TokenRequest", account.name,
                        {api::InvalidField(std::move(field), problem)});
  };
  const int64_t seconds = api::IntAt(request, {"spec", "expirationSeconds"}).value_or(kDefaultTokenSeconds);
  if (seconds < kMinTokenSeconds || seconds > kMaxTokenSeconds)
    throw invalid("spec.expirationSeconds", "must be from 10 minutes to 2^32 seconds");
  if (!api::ObjectAt(request, {"spec", "boundObjectRef"}).empty())
    throw invalid("spec.boundObjectRef", "the hub binds a token to its service account only");

  auth::TokenClaims claims = {
      .ns = account.ns,
      .name = account.name,
      .uid = stored->uid,
      .audiences = api::FromJson<std::vector<std::string>>(api::ArrayAt(request, {"spec", "audiences"})),
      .expires = clock_.Today() + std::chrono::seconds(seconds)};
  if (claims.audiences.empty()) claims.audiences.emplace_back(auth::kHubAudience);
  return api::JsonObject{
      {"apiVersion", "authentication.k8s.io/v1"},
      {"kind", "TokenRequest"},
      {"metadata", api::JsonObject{{"name", account.name}, {"namespace", account.ns}}},
      {"spec", api::JsonObject{{"audiences", api::ToJson(claims.audiences)}, {"expirationSeconds", seconds}}},
      {"status", api::JsonObject{{"token", auth::SignToken(signing_key_, claims)},
                                 {"expirationTimestamp", base::FormatTime(claims.expires)}}}};
}

bool Authenticator::IsSelfReview(const Route& route) {
  return route.verb == "create" &&
         registry::IsOneOf(route.path, {"/apis/authentication.k8s.io/v1/selfsubjectreviews",
                                        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                        "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"});
}

Json Authenticator::Review(const Route& route, const auth::User& user, const Json& review) const {
  const auto reply = [&](std::string_view kind, Json status) {
    return api::JsonObject{{"apiVersion", route.ApiVersion()},
                           {"kind", kind},
                           {"metadata", api::JsonObject()},
                           {"spec", api::ObjectAt(review, {"spec"})},
                           {"status", std::move(status)}};
  };
  if (route.plural == "selfsubjectreviews") return reply("SelfSubjectReview", WhoAmI(user));
  if (route.plural == "selfsubjectaccessreviews")
    return reply("SelfSubjectAccessReview", CanI(registry_.Rights(), user, review));
  return reply("SelfSubjectRulesReview", WhatCanI(registry_.Rights(), user, review));
}

}  // namespace kubefed::server
