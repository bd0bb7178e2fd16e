#include "federation/registry/rules/scale.h"

#include <limits>

#include "federation/api/json/reflect.h"
#include "federation/api/json/status.h"
#include "selectors/selector.h"

namespace kubefed::registry {
namespace {

using api::Json;

Json ValueAt(const Json& object, const std::vector<std::string>& path) {
  const Json* at = path.empty() ? nullptr : &object;
  for (const std::string& field : path) at = at ? api::Find(*at, {field}) : nullptr;
  return at ? *at : Json();
}

// From a custom resource's string, a ReplicationController's map or a LabelSelector.
std::string SelectorText(const Json& value) {
  using enum selectors::Operator;
  if (value.is_string()) return std::string(value.get_string());
  selectors::Selector selector;
  for (const api::StringMap& labels :
       {api::StringMapAt(value, {}), api::StringMapAt(value, {"matchLabels"})}) {
    for (const auto& [key, wanted] : labels) selector.requirements.push_back({key, kEquals, {wanted}});
  }
  static const std::map<std::string_view, selectors::Operator> kOperators = {
      {"In", kIn}, {"NotIn", kNotIn}, {"Exists", kExists}, {"DoesNotExist", kDoesNotExist}};
  for (const Json& expression : api::ArrayAt(value, {"matchExpressions"})) {
    const auto op = kOperators.find(api::StringAt(expression, {"operator"}));
    if (op == kOperators.end()) continue;
    selector.requirements.push_back(
        {std::string(api::StringAt(expression, {"key"})), op->second,
         api::FromJson<std::vector<std::string>>(api::ArrayAt(expression, {"values"}))});
  }
  return selector.ToString();
}

}  // namespace

Json ScaleOf(const api::Kind& kind, const Json& object) {
  Json scale = api::JsonObject{{"apiVersion", "autoscaling/v1"}, {"kind", "Scale"}};
  for (const std::string_view field : {"name", "namespace", "uid", "resourceVersion", "creationTimestamp"}) {
    if (const Json* value = api::Find(object, {"metadata", field}))
      api::Ensure(scale, {"metadata", field}) = *value;
  }
  api::Ensure(scale, {"spec", "replicas"}) =
      api::IntAt(ValueAt(object, kind.scale->spec_replicas), {}).value_or(0);
  api::Ensure(scale, {"status", "replicas"}) =
      api::IntAt(ValueAt(object, kind.scale->status_replicas), {}).value_or(0);
  const std::string selector = SelectorText(ValueAt(object, kind.scale->selector));
  if (!selector.empty()) api::Ensure(scale, {"status", "selector"}) = selector;
  return scale;
}

Json WithScale(const api::Kind& kind, Json object, const Json& scale) {
  const std::string_view named = api::StringAt(scale, {"kind"});
  if (!scale.is_object() || (!named.empty() && named != "Scale")) throw api::BadRequest("expected a Scale");
  // Clients leave a zero out.
  const Json* given = api::Find(scale, {"spec", "replicas"});
  const int64_t replicas = given ? api::IntAt(*given, {}).value_or(-1) : 0;
  if (replicas < 0 || replicas > std::numeric_limits<int32_t>::max()) {
    throw api::Invalid("autoscaling", "Scale", std::string(api::StringAt(scale, {"metadata", "name"})),
                       {api::InvalidField("spec.replicas", "must be a whole number from 0 to 2147483647")});
  }
  Json* at = &object;
  for (const std::string& field : kind.scale->spec_replicas) at = &api::Ensure(*at, {field});
  *at = replicas;
  for (const std::string_view field : {"name", "namespace", "uid", "resourceVersion"}) {
    if (const Json* value = api::Find(scale, {"metadata", field}))
      api::Ensure(object, {"metadata", field}) = *value;
  }
  return object;
}

}  // namespace kubefed::registry
