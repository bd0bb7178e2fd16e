#include "federation/api/schema/field_set.h"

#include <algorithm>
#include <span>

#include "federation/api/json/json_text.h"
#include "federation/api/json/status.h"

namespace kubefed::api {
namespace {

template <typename Set>
auto LowerBound(Set& set, std::string_view element) {
  return std::lower_bound(set.children.begin(), set.children.end(), element,
                          [](const FieldSet::Child& child, std::string_view e) { return child.element < e; });
}

// Writers differ in spacing, key order and escapes.
std::string Canonical(std::string_view element) {
  if (element.size() < 2 || element[1] != ':') throw BadRequest("invalid fieldsV1: a key has no prefix");
  if (element[0] != 'k' && element[0] != 'v') return std::string(element);
  return std::string(element.substr(0, 2)) + Serialize(ParseJson(element.substr(2)));
}

// A path is in the result if `keep(in a, in b)`.
FieldSet Combine(const FieldSet& a, const FieldSet& b, bool (*keep)(bool, bool)) {
  FieldSet result{.member = keep(a.member, b.member)};
  auto left = a.children.begin();
  auto right = b.children.begin();
  while (left != a.children.end() || right != b.children.end()) {
    const int order = left == a.children.end()    ? 1
                      : right == b.children.end() ? -1
                                                  : left->element.compare(right->element);
    if (order == 0) {
      if (FieldSet both = Combine(left->set, right->set, keep); !both.Empty())
        result.children.push_back({left->element, std::move(both)});
    } else if (keep(order < 0, order > 0)) {
      result.children.push_back(order < 0 ? *left : *right);
    }
    if (order <= 0) ++left;
    if (order >= 0) ++right;
  }
  return result;
}

void EraseBelow(FieldSet& set, std::span<const std::string_view> path) {
  if (path.empty()) {
    set = {};
    return;
  }
  const auto child = LowerBound(set, path.front());
  if (child == set.children.end() || child->element != path.front()) return;
  EraseBelow(child->set, path.subspan(1));
  if (child->set.Empty()) set.children.erase(child);
}

std::string Spell(std::string_view element) {
  const std::string rest(element.substr(2));
  if (element[0] == 'f') return "." + rest;
  if (element[0] != 'k') return (element[0] == 'v' ? "[=" : "[") + rest + "]";
  const Json key = ParseJson(rest);
  std::string text;
  for (const auto* entry : SortedEntries(ObjectAt(key, {})))
    text.append(text.empty() ? "" : ",").append(entry->key()).append("=").append(Serialize(entry->value()));
  return "[" + text + "]";
}

void ListPaths(const FieldSet& set, const std::string& prefix, std::vector<std::string>& paths) {
  constexpr size_t kLongestPrefix = 1024;
  for (const auto& child : set.children) {
    if (child.set.member) paths.push_back(prefix + Spell(child.element));
  }
  for (const auto& child : set.children) {
    if (!child.set.children.empty())
      ListPaths(child.set, (prefix + Spell(child.element)).substr(0, kLongestPrefix), paths);
  }
}

void ReadChildren(FieldSet& set, const Json& fields) {
  if (!fields.is_object()) throw BadRequest("invalid fieldsV1: a value is not an object");
  set.children.reserve(fields.get_object().size());
  for (const auto& entry : fields.get_object()) {
    if (entry.key() == ".") continue;
    FieldSet::Child& child = set.children.emplace_back();
    child.element = Canonical(entry.key());
    ReadChildren(child.set, entry.value());
    child.set.member = child.set.children.empty() || entry.value().get_object().contains(".");
  }
  set.Sort();
}

}  // namespace

FieldSet FieldSet::FromFieldsV1(const Json& fields) {
  FieldSet set;
  ReadChildren(set, fields);
  return set;
}

Json FieldSet::ToFieldsV1() const {
  JsonObject fields;
  if (children.empty()) return fields;
  fields.reserve(children.size() + 1);
  if (member) fields.emplace(".", JsonObject());
  for (const Child& child : children) fields.emplace(child.element, child.set.ToFieldsV1());
  return fields;
}

bool FieldSet::Empty() const { return !member && children.empty(); }

const FieldSet* FieldSet::Find(std::string_view element) const {
  const auto child = LowerBound(*this, element);
  return child != children.end() && child->element == element ? &child->set : nullptr;
}

bool FieldSet::Contains(std::initializer_list<std::string_view> path) const {
  const FieldSet* at = this;
  for (const std::string_view element : path) at = at ? at->Find(element) : nullptr;
  return at && at->member;
}

void FieldSet::Insert(std::initializer_list<std::string_view> path) {
  FieldSet* at = this;
  for (const std::string_view element : path) {
    auto child = LowerBound(*at, element);
    if (!at->Find(element)) child = at->children.insert(child, {std::string(element), {}});
    at = &child->set;
  }
  at->member = true;
}

void FieldSet::Erase(std::initializer_list<std::string_view> path) { EraseBelow(*this, path); }

void FieldSet::Sort() {
  const auto before = [](const Child& a, const Child& b) { return a.element < b.element; };
  if (!std::is_sorted(children.begin(), children.end(), before))
    std::sort(children.begin(), children.end(), before);
  const auto same = [](const Child& a, const Child& b) { return a.element == b.element; };
  children.erase(std::unique(children.begin(), children.end(), same), children.end());
}

std::vector<std::string> FieldSet::Paths() const {
  std::vector<std::string> paths;
  ListPaths(*this, "", paths);
  return paths;
}

bool FieldSet::operator==(const FieldSet& other) const {
  return member == other.member && children == other.children;
}

FieldSet Union(const FieldSet& a, const FieldSet& b) {
  return Combine(a, b, [](bool in_a, bool in_b) { return in_a || in_b; });
}
FieldSet Difference(const FieldSet& a, const FieldSet& b) {
  return Combine(a, b, [](bool in_a, bool in_b) { return in_a && !in_b; });
}
FieldSet Intersection(const FieldSet& a, const FieldSet& b) {
  return Combine(a, b, [](bool in_a, bool in_b) { return in_a && in_b; });
}

}  // namespace kubefed::api
