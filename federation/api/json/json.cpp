#include "federation/api/json/json.h"

#include <span>

namespace kubefed::api {
namespace {

template <typename Value>
Value* Walk(Value& root, std::span<const std::string_view> path) {
  Value* at = &root;
  for (const std::string_view name : path) {
    auto* object = at->if_object();
    at = object ? object->if_contains(name) : nullptr;
    if (!at) break;
  }
  return at;
}

}  // namespace

const Json* Find(const Json& root, JsonPath path) { return Walk(root, path); }
Json* Find(Json& root, JsonPath path) { return Walk(root, path); }

std::string_view StringAt(const Json& root, JsonPath path) {
  const Json* found = Find(root, path);
  return found && found->is_string() ? std::string_view(found->get_string()) : std::string_view();
}

std::optional<int64_t> IntAt(const Json& root, JsonPath path) {
  const Json* found = Find(root, path);
  return found && found->is_int64() ? std::optional(found->get_int64()) : std::nullopt;
}

bool BoolAt(const Json& root, JsonPath path) {
  const Json* found = Find(root, path);
  return found && found->is_bool() && found->get_bool();
}

const JsonArray& ArrayAt(const Json& root, JsonPath path) {
  static const JsonArray kNone;
  const Json* found = Find(root, path);
  return found && found->is_array() ? found->get_array() : kNone;
}

const JsonObject& ObjectAt(const Json& root, JsonPath path) {
  static const JsonObject kNone;
  const Json* found = Find(root, path);
  return found && found->is_object() ? found->get_object() : kNone;
}

StringMap StringMapAt(const Json& root, JsonPath path) {
  StringMap map;
  for (const auto& entry : ObjectAt(root, path)) {
    if (entry.value().is_string()) map.emplace(entry.key(), std::string_view(entry.value().get_string()));
  }
  return map;
}

Json& Ensure(Json& root, JsonPath path) {
  Json* at = &root;
  for (const std::string_view name : path)
    at = &(at->is_object() ? at->get_object() : at->emplace_object())[name];
  return *at;
}

bool Erase(Json& root, JsonPath path) {
  Json* parent = Walk(root, std::span(path).first(path.size() - 1));
  return parent && parent->is_object() && parent->get_object().erase(*std::rbegin(path)) > 0;
}

}  // namespace kubefed::api
