#include "federation/auth/rbac.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/json/status.h"

namespace kubefed::auth {

BOOST_DESCRIBE_STRUCT(Rule, (), (verbs, api_groups, resources, resource_names))

namespace {

using Strings = std::vector<std::string>;

// The only field whose name does not follow from its member's.
constexpr std::string_view kUrlsField = "nonResourceURLs";
// A rule grants the product of its lists, so a small role can grant billions of things.
constexpr size_t kMaxCompared = 100'000;

bool Lists(const Strings& list, std::string_view value) {
  return std::ranges::any_of(list, [&](const std::string& entry) { return entry == "*" || entry == value; });
}

bool MatchesResource(std::string_view pattern, const Action& action) {
  if (pattern == "*") return true;
  if (action.subresource.empty()) return pattern == action.resource;
  const size_t slash = pattern.find('/');
  if (slash == std::string_view::npos || pattern.substr(slash + 1) != action.subresource) return false;
  return pattern.substr(0, slash) == "*" || pattern.substr(0, slash) == action.resource;
}

bool MatchesPath(std::string_view pattern, std::string_view path) {
  return pattern.ends_with('*') ? path.starts_with(pattern.substr(0, pattern.size() - 1)) : pattern == path;
}

void AddActions(const Rule& rule, std::string_view verb, std::vector<Action>& actions) {
  static const Strings kAnyName = {""};
  const auto add = [&](const Action& action) {
    if (actions.size() == kMaxCompared)
      throw api::Forbidden("the role grants too much to check without the verb escalate or bind");
    actions.push_back(action);
  };
  for (const std::string& path : rule.non_resource_urls) add({.verb = verb, .path = path});
  if (rule.resources.empty()) return;
  for (const std::string& group : rule.api_groups) {
    for (const std::string_view resource : rule.resources) {
      const size_t slash = resource.find('/');
      for (const std::string& name : rule.resource_names.empty() ? kAnyName : rule.resource_names) {
        add({.verb = verb,
             .group = group,
             .resource = resource.substr(0, slash),
             .subresource = slash == std::string_view::npos ? "" : resource.substr(slash + 1),
             .name = name});
      }
    }
  }
}

}  // namespace

bool Rule::Allows(const Action& action) const {
  if (!Lists(verbs, action.verb)) return false;
  if (!action.path.empty()) {
    return std::ranges::any_of(non_resource_urls,
                               [&](const std::string& url) { return MatchesPath(url, action.path); });
  }
  const bool named = !action.name.empty() && std::ranges::count(resource_names, action.name) > 0;
  return Lists(api_groups, action.group) && (resource_names.empty() || named) &&
         std::ranges::any_of(resources, [&](const std::string& one) { return MatchesResource(one, action); });
}

std::vector<Rule> ReadRules(const api::JsonArray& rules) {
  std::vector<Rule> read;
  for (const api::Json& rule : rules) {
    read.push_back(api::FromJson<Rule>(rule));
    read.back().non_resource_urls = api::FromJson<Strings>(api::ArrayAt(rule, {kUrlsField}));
  }
  return read;
}

api::Json RuleToJson(const Rule& rule) {
  api::Json json = api::ToJson(rule);
  if (!rule.non_resource_urls.empty()) api::Ensure(json, {kUrlsField}) = api::ToJson(rule.non_resource_urls);
  return json;
}

std::string FirstNotHeld(std::span<const Rule* const> held, std::span<const Rule> wanted) {
  std::vector<Action> actions;
  for (const Rule& rule : wanted) {
    for (const std::string& verb : rule.verbs) AddActions(rule, verb, actions);
  }
  // A wanted "*" is an ordinary word here, which only a held "*" matches.
  for (const Action& action : actions) {
    if (std::ranges::none_of(held, [&](const Rule* rule) { return rule->Allows(action); }))
      return Describe(action);
  }
  return "";
}

std::string Describe(const Action& action) {
  if (!action.path.empty()) return fmt::format(R"({} path "{}")", action.verb, action.path);
  return fmt::format(R"({} resource "{}{}{}" in API group "{}")", action.verb, action.resource,
                     action.subresource.empty() ? "" : "/", action.subresource, action.group);
}

bool IsSubject(const User& user, const Subject& subject, std::string_view binding_ns) {
  if (subject.kind == "User") return user.name == subject.name;
  if (subject.kind == "Group") return user.In(subject.name);
  const std::string_view ns = subject.namespace_.empty() ? binding_ns : subject.namespace_;
  return subject.kind == "ServiceAccount" && user.name == ServiceAccountUser(ns, subject.name).name;
}

}  // namespace kubefed::auth
