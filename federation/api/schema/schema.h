#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::api {

enum class Shape : uint8_t {
  kAny,
  kBoolean,
  kInt32,
  kInt64,
  kNumber,
  kString,
  kBytes,
  kTime,
  kQuantity,
  kIntOrString,
  kArray,
  kObject,
};

struct Type;

struct Field {
  std::string name;
  const Type* type = nullptr;
  // Never filled in: the hub stores what the user wrote. It completes list keys and excuses `required`.
  Json default_value;
  bool required = false;
  // Go tells its zero value from its absence.
  bool pointer = false;
  // In protobuf. A field that JSON lifts out of an inner message has that message's number in the next byte.
  uint32_t number = 0;
};

struct Type {
  Shape shape = Shape::kAny;
  // Kubernetes defines it in Go, and not a CustomResourceDefinition.
  bool native = false;
  bool nullable = false;
  // Server-side apply replaces it whole.
  bool atomic = false;
  // What a strategic merge patch does with it.
  bool patch_merges = false;
  bool patch_replaces = false;
  std::string patch_key;
  // Of a named definition.
  std::string_view name;
  std::vector<Field> fields;  // Sorted by name.
  // An array's items, or an object's undeclared fields. Null if an object allows none.
  const Type* element = nullptr;
  // What identifies an item, sorted. A list that has none and is not atomic is a set.
  std::vector<std::string> keys;
  // The keywords that restrict a custom value: enum, maximum, minLength, ...
  JsonObject limits;

  [[nodiscard]] const Field* Find(std::string_view field) const;
  // The type of a field, declared or not.
  [[nodiscard]] const Type& Of(std::string_view field) const;
  [[nodiscard]] const Type& Item() const;
};

// OpenAPI v3 schemas as JSON text, by name.
using Definitions = std::map<std::string, std::string, std::less<>>;
inline constexpr std::string_view kReferencePrefix = "#/components/schemas/";
inline constexpr std::string_view kObjectMetaDefinition = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

// The structure of one kind. It stays text until it is first used, so a kind that nobody writes costs little.
struct Schema {
 public:
  // A name that `own` lacks is looked up among the built-in definitions. With `custom`, the root follows
  // the rules of a CustomResourceDefinition.
  explicit Schema(std::string root, std::shared_ptr<const Definitions> own = nullptr, bool custom = false);

  [[nodiscard]] const std::string& Name() const { return root_; }
  [[nodiscard]] const Type& Root() const;
  // Changes when a definition does.
  [[nodiscard]] const std::string& Digest() const;
  // Adds the root's definition and all that it refers to.
  void Collect(JsonObject& definitions) const;

 private:
  std::string root_;
  std::shared_ptr<const Definitions> own_;
  bool custom_;
  mutable std::once_flag compiled_, digested_;
  mutable std::unique_ptr<std::deque<Type>> types_;  // The root is first.
  mutable std::string digest_;
};

// The names that a definition refers to. They point into `definition`.
[[nodiscard]] std::vector<std::string_view> ReferencesIn(std::string_view definition);
// Empty if there is none.
[[nodiscard]] std::string_view BuiltInDefinition(std::string_view name);

}  // namespace kubefed::api
