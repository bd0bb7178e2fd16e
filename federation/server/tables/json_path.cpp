#include "federation/server/tables/json_path.h"

#include <algorithm>
#include <charconv>

namespace kubefed::server {
namespace {

using api::Json;
using Values = std::vector<const Json*>;

std::string_view Trim(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

// Takes a name off the front.
std::string TakeName(std::string_view& path) {
  std::string name;
  for (; !path.empty() && path[0] != '.' && path[0] != '['; path.remove_prefix(1)) {
    if (path[0] == '\\' && path.size() > 1) path.remove_prefix(1);
    name += path[0];
  }
  return name;
}

// `condition` is like `@.type=="Ready"`. It holds no closing bracket, so filters cannot nest.
bool Holds(const Json& item, std::string_view condition) {
  const size_t sign = condition.find_first_of("=!");
  const Values found = SelectPath(item, Trim(condition.substr(0, sign), "@ "));
  if (found.empty() || sign == condition.npos) return !found.empty();
  const std::string_view wanted = Trim(condition.substr(sign), "=!'\" ");
  const Json& value = *found.front();
  return (value.is_string() ? value.get_string() == wanted : api::Serialize(value) == wanted) ==
         (condition[sign] == '=');
}

void SelectName(const Json& parent, std::string_view name, Values& selected) {
  if (const Json* child = api::Find(parent, {name})) selected.push_back(child);
  if (name != "*") return;
  for (const auto& entry : api::ObjectAt(parent, {})) selected.push_back(&entry.value());
}

void SelectSubscript(const Json& parent, std::string_view subscript, Values& selected) {
  const api::JsonArray& items = api::ArrayAt(parent, {});
  int64_t index = 0;
  if (subscript.starts_with('\'') || subscript.starts_with('"')) {
    SelectName(parent, Trim(subscript, "'\""), selected);
  } else if (subscript == "*" || subscript.starts_with('?')) {
    for (const Json& item : items) {
      if (subscript == "*" || Holds(item, Trim(subscript, "?()"))) selected.push_back(&item);
    }
  } else if (std::from_chars(subscript.begin(), subscript.end(), index).ptr == subscript.end()) {
    const Json* item = items.if_contains(static_cast<size_t>(index < 0 ? index + std::ssize(items) : index));
    if (item) selected.push_back(item);
  }
}

}  // namespace

Values SelectPath(const Json& root, std::string_view path) {
  Values values = {&root};
  while (!path.empty() && !values.empty()) {
    Values selected;
    if (path[0] == '.') {
      path.remove_prefix(1);
      const std::string name = TakeName(path);
      if (name.empty()) continue;
      for (const Json* parent : values) SelectName(*parent, name, selected);
    } else if (const size_t end = path.find(']'); path[0] == '[' && end != path.npos) {
      for (const Json* parent : values) SelectSubscript(*parent, path.substr(1, end - 1), selected);
      path.remove_prefix(end + 1);
    }
    values = std::move(selected);
  }
  return values;
}

}  // namespace kubefed::server
