#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::api {

// A set of paths into an object, as a tree. An element of a path is spelt as in fieldsV1: `f:name` for a
// field, `k:{"port":80}` for a list's entry by its keys, `v:"a"` for one by its value.
struct FieldSet {
  struct Child;

  // Whether the path that leads here is in the set.
  bool member = false;
  // Sorted by element. None is empty.
  std::vector<Child> children;

  // Throws BadRequest.
  [[nodiscard]] static FieldSet FromFieldsV1(const Json& fields);
  [[nodiscard]] Json ToFieldsV1() const;

  [[nodiscard]] bool Empty() const;
  [[nodiscard]] const FieldSet* Find(std::string_view element) const;
  [[nodiscard]] bool Contains(std::initializer_list<std::string_view> path) const;
  void Insert(std::initializer_list<std::string_view> path);
  // Takes out the path and all below it.
  void Erase(std::initializer_list<std::string_view> path);
  // Restores the order after children were appended. Of equal elements, one stays.
  void Sort();
  // As conflicts name them: `.spec.ports[port=80,protocol="TCP"].name`.
  [[nodiscard]] std::vector<std::string> Paths() const;

  bool operator==(const FieldSet& other) const;
};

struct FieldSet::Child {
  std::string element;
  FieldSet set;

  bool operator==(const Child&) const = default;
};

[[nodiscard]] FieldSet Union(const FieldSet& a, const FieldSet& b);
[[nodiscard]] FieldSet Difference(const FieldSet& a, const FieldSet& b);
[[nodiscard]] FieldSet Intersection(const FieldSet& a, const FieldSet& b);

}  // namespace kubefed::api
