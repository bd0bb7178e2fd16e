#include "selectors/preferences.h"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "selectors/selector.h"
#include "selectors/syntax.h"

namespace kubefed::selectors {
namespace {

namespace json = boost::json;

const json::object& AsObject(const json::value& value, std::string_view what) {
  if (!value.is_object()) throw SyntaxError(fmt::format("{} must be a JSON object", what));
  return value.get_object();
}

Preference ReadPreference(std::string_view cluster, const json::value& value) {
  if (cluster != "*" && !IsDnsLabel(cluster))
    throw SyntaxError(fmt::format(R"("{}" is neither a cluster's name nor "*")", cluster));
  Preference preference;
  for (const auto& field : AsObject(value, "a cluster's entry")) {
    const std::string_view name = field.key();
    if (field.value().is_null()) continue;
    const int64_t* number = field.value().if_int64();
    if (!number || *number < 0 || *number > kMostReplicas)
      throw SyntaxError(fmt::format("{} must be a whole number from 0 to {}", name, kMostReplicas));
    // Federation v1 ignored the case of field names.
    if (boost::iequals(name, "minReplicas")) {
      preference.min = *number;
    } else if (boost::iequals(name, "maxReplicas")) {
      preference.max = *number;
    } else if (boost::iequals(name, "weight")) {
      preference.weight = *number;
    } else {
      throw SyntaxError(fmt::format("\"{}\" is not one of minReplicas, maxReplicas and weight", name));
    }
  }
  if (preference.min > preference.max)
    throw SyntaxError(fmt::format("minReplicas of \"{}\" is above its maxReplicas", cluster));
  return preference;
}

}  // namespace

Preference Preferences::For(std::string_view cluster) const {
  auto found = clusters.find(cluster);
  if (found == clusters.end()) found = clusters.find("*");
  return found == clusters.end() ? Preference{.max = 0} : found->second;
}

Preferences ParsePreferences(std::string_view text) {
  json::error_code error;
  const json::value root = json::parse(text, error);
  if (error) throw SyntaxError("it is not valid JSON: " + error.message());
  Preferences preferences;
  for (const auto& field : AsObject(root, "it")) {
    if (boost::iequals(field.key(), "clusters")) {
      for (const auto& entry : AsObject(field.value(), "clusters"))
        preferences.clusters[entry.key()] = ReadPreference(entry.key(), entry.value());
    } else if (boost::iequals(field.key(), "rebalance") && field.value().is_bool()) {
      preferences.rebalance = field.value().get_bool();
    } else {
      throw SyntaxError(fmt::format("\"{}\" is neither clusters nor a true or false rebalance",
                                    std::string_view(field.key())));
    }
  }
  const auto takes_some = [](const auto& entry) {
    return entry.second.max > 0 && (entry.second.weight > 0 || entry.second.min > 0);
  };
  if (std::ranges::none_of(preferences.clusters, takes_some)) {
    throw SyntaxError(
        R"(it places nothing: give a cluster a weight or a minimum, as in {"clusters":{"*":{"weight":1}}})");
  }
  return preferences;
}

}  // namespace kubefed::selectors
