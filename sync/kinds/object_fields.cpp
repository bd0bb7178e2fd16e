#include "sync/kinds/object_fields.h"

#include <algorithm>

#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Erase;
using api::Json;
using api::StringAt;

}  // namespace

std::string_view NameOf(const Json& object) { return StringAt(object, {"metadata", "name"}); }

std::string_view LabelOf(const Json& object, std::string_view key) {
  return StringAt(object, {"metadata", "labels", key});
}

std::string_view SentNoteOf(const Json& object) {
  return StringAt(object, {"metadata", "annotations", kSentAnnotation});
}

bool IsNamed(const Json& object, std::string_view ns, std::string_view name) {
  return StringAt(object, {"metadata", "namespace"}) == ns && NameOf(object) == name;
}

bool HasItem(const api::JsonArray& list, const Json& item) {
  return std::ranges::find(list, item) != list.end();
}

bool IsOwned(const Json& object) { return !ArrayAt(object, {"metadata", "ownerReferences"}).empty(); }

void EraseAnnotations(Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) Erase(object, {"metadata", "annotations", key});
}

std::span<Json> ItemsAt(Json& object, api::JsonPath path) {
  Json* list = api::Find(object, path);
  if (!list || !list->is_array()) return {};
  return {list->get_array().data(), list->get_array().size()};
}

}  // namespace kubefed::sync
