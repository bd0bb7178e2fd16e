#include "federation/api/schema/schema.h"

#include <algorithm>
#include <sstream>

#include "federation/base/crypto.h"

namespace kubefed::api {
namespace {

struct BuiltInType {
  std::string_view name;
  std::string_view definition;
  std::string_view numbers;  // "name=1 hostPath=*2.1": * marks a pointer, and 2.1 is field 1 of field 2.
};

// Sorted by name.
constexpr BuiltInType kBuiltInTypes[] = {
#include "federation/api/schema/builtin_types.inc"
};

const BuiltInType* FindBuiltIn(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kBuiltInTypes, name, {}, &BuiltInType::name);
  return found != std::end(kBuiltInTypes) && found->name == name ? found : nullptr;
}

// One that nobody defines allows anything.
BuiltInType FindDefinition(const Definitions* own, std::string_view name) {
  if (own) {
    if (const auto found = own->find(name); found != own->end()) return {found->first, found->second};
  }
  const BuiltInType* built_in = FindBuiltIn(name);
  return built_in ? *built_in : BuiltInType{"", "{}"};
}

const Type& AnyType() {
  static const Type kAny;
  return kAny;
}

constexpr std::string_view kLimits[] = {
    "enum",      "maximum",   "minimum",  "exclusiveMaximum", "exclusiveMinimum", "multipleOf",
    "maxLength", "minLength", "maxItems", "minItems",         "maxProperties",    "minProperties"};

Shape ShapeOf(const Json& schema, const Type& type) {
  using enum Shape;
  const std::string_view name = StringAt(schema, {"type"});
  const std::string_view format = StringAt(schema, {"format"});
  if (type.native && type.name.ends_with(".resource.Quantity")) return kQuantity;
  if (format == "int-or-string" || BoolAt(schema, {"x-kubernetes-int-or-string"})) return kIntOrString;
  if (name == "string") return format == "byte" ? kBytes : format == "date-time" ? kTime : kString;
  if (name == "integer") return format == "int32" ? kInt32 : kInt64;
  if (name == "boolean") return kBoolean;
  if (name == "number") return kNumber;
  if (name == "array") return kArray;
  return name == "object" || Find(schema, {"properties"}) ? kObject : kAny;
}

std::string_view ReferenceOf(const Json& schema) {
  const JsonArray& all = ArrayAt(schema, {"allOf"});
  const std::string_view target = StringAt(all.size() == 1 ? all.front() : schema, {"$ref"});
  return target.starts_with(kReferencePrefix) ? target.substr(kReferencePrefix.size()) : "";
}

void ReadNumbers(Type& type, std::string_view numbers) {
  std::istringstream words{std::string(numbers)};
  for (std::string name, code; std::getline(words >> std::ws, name, '=') >> code;) {
    Field& field = *std::ranges::find(type.fields, name, &Field::name);
    field.pointer = code.starts_with('*');
    std::istringstream parts(code.substr(field.pointer ? 1 : 0));
    for (uint32_t part = 0; parts >> part; parts.ignore()) field.number = field.number << 8U | part;
  }
}

// Turns definitions into types. Named ones go through a queue, so a long chain of them takes no stack.
class Compiler {
 public:
  Compiler(const Definitions* own, std::deque<Type>& types) : own_(own), types_(types) {}

  void Compile(std::string_view root, bool custom) {
    Named(root)->native = !custom;
    while (!queue_.empty()) {
      const auto [type, source] = queue_.back();
      queue_.pop_back();
      Fill(*type, ParseJson(source.definition));
      ReadNumbers(*type, source.numbers);
    }
    for (const Variant& variant : variants_) {
      *variant.type = *variant.base;
      ReadStrategies(*variant.type, variant.schema);
    }
  }

 private:
  // A named type whose user asks for another way of merging.
  struct Variant {
    Type* type;
    const Type* base;
    Json schema;
  };

  Type* Named(std::string_view name) {
    const BuiltInType source = FindDefinition(own_, name);
    Type*& type = named_[source.name];
    if (!type) {
      type = &types_.emplace_back();
      type->native = true;
      type->name = source.name;
      queue_.emplace_back(type, source);
    }
    return type;
  }

  const Type* Inner(const Json& schema, bool native) {
    if (const std::string_view name = ReferenceOf(schema); !name.empty()) {
      const Type* base = Named(name);
      if (!Find(schema, {"x-kubernetes-map-type"}) && !Find(schema, {"x-kubernetes-patch-strategy"}))
        return base;
      return variants_.emplace_back(Variant{&types_.emplace_back(), base, schema}).type;
    }
    // Most of Kubernetes' fields are plain scalars, which share one type for each shape.
    const Shape shape = ShapeOf(schema, AnyType());
    const bool plain = native && shape != Shape::kAny && shape < Shape::kArray;
    if (plain && scalars_.contains(shape)) return scalars_[shape];
    Type& type = types_.emplace_back();
    type.native = native;
    if (plain) scalars_[shape] = &type;
    Fill(type, schema);
    return &type;
  }

  void Fill(Type& type, const Json& schema) {
    type.shape = ShapeOf(schema, type);
    if (type.shape == Shape::kObject) FillObject(type, schema);
    if (const Json* items = Find(schema, {"items"}); items && type.shape == Shape::kArray)
      type.element = Inner(*items, type.native);
    ReadStrategies(type, schema);
    // Opaque to Go, which keeps its text.
    if (type.native && (type.name.ends_with(".RawExtension") || type.name.ends_with(".FieldsV1") ||
                        type.name.ends_with(".JSON"))) {
      type.shape = Shape::kAny;
      type.atomic = true;
    }
    if (type.native) return;
    type.nullable = BoolAt(schema, {"nullable"});
    for (const std::string_view keyword : kLimits) {
      if (const Json* limit = Find(schema, {keyword})) type.limits[keyword] = *limit;
    }
  }

  void FillObject(Type& type, const Json& schema) {
    std::map<std::string_view, Field> fields;
    for (const auto& property : ObjectAt(schema, {"properties"})) {
      const Json* default_value = Find(property.value(), {"default"});
      fields[property.key()] = {.type = Inner(property.value(), type.native),
                                .default_value = default_value ? *default_value : Json()};
    }
    if (BoolAt(schema, {"x-kubernetes-embedded-resource"})) {
      fields["apiVersion"].type = fields["kind"].type = Inner(JsonObject{{"type", "string"}}, true);
      fields["metadata"].type = Named(kObjectMetaDefinition);
    }
    for (const Json& name : ArrayAt(schema, {"required"})) {
      if (const auto found = fields.find(StringAt(name, {})); found != fields.end())
        found->second.required = true;
    }
    type.fields.reserve(fields.size());
    for (auto& [name, field] : fields) type.fields.emplace_back(std::move(field)).name = name;

    const Json* additional = Find(schema, {"additionalProperties"});
    if (additional && additional->is_object()) {
      type.element = Inner(*additional, type.native);
    } else if (BoolAt(schema, {"additionalProperties"}) || (type.native && fields.empty()) ||
               BoolAt(schema, {"x-kubernetes-preserve-unknown-fields"})) {
      type.element = &AnyType();
    }
  }

  static void ReadStrategies(Type& type, const Json& schema) {
    const std::string_view strategy = StringAt(schema, {"x-kubernetes-patch-strategy"});
    type.patch_merges = strategy.contains("merge");
    type.patch_replaces = strategy == "replace";
    type.patch_key = StringAt(schema, {"x-kubernetes-patch-merge-key"});
    if (const std::string_view map = StringAt(schema, {"x-kubernetes-map-type"}); !map.empty())
      type.atomic = map == "atomic";
    if (type.shape != Shape::kArray) return;

    const std::string_view list = StringAt(schema, {"x-kubernetes-list-type"});
    type.atomic = list.empty() ? !type.patch_merges : list == "atomic";
    for (const Json& key : ArrayAt(schema, {"x-kubernetes-list-map-keys"}))
      type.keys.emplace_back(StringAt(key, {}));
    if (list.empty() && !type.patch_key.empty()) type.keys = {type.patch_key};
    std::ranges::sort(type.keys);
  }

  const Definitions* own_;
  std::deque<Type>& types_;
  std::map<std::string_view, Type*> named_;
  std::map<Shape, const Type*> scalars_;
  std::vector<std::pair<Type*, BuiltInType>> queue_;
  std::vector<Variant> variants_;
};

const std::string& BuiltInDigest() {
  static const std::string kDigest = [] {
    std::string digest;
    for (const BuiltInType& type : kBuiltInTypes) digest = base::Sha256(digest.append(type.definition));
    return digest;
  }();
  return kDigest;
}

}  // namespace

const Field* Type::Find(std::string_view field) const {
  const auto found = std::lower_bound(fields.begin(), fields.end(), field,
                                      [](const Field& a, std::string_view b) { return a.name < b; });
  return found != fields.end() && found->name == field ? &*found : nullptr;
}

const Type& Type::Of(std::string_view field) const {
  const Field* declared = Find(field);
  return declared ? *declared->type : shape == Shape::kObject ? Item() : AnyType();
}

const Type& Type::Item() const { return element ? *element : AnyType(); }

Schema::Schema(std::string root, std::shared_ptr<const Definitions> own, bool custom)
    : root_(std::move(root)), own_(std::move(own)), custom_(custom) {}

const Type& Schema::Root() const {
  std::call_once(compiled_, [this] {
    types_ = std::make_unique<std::deque<Type>>();
    Compiler(own_.get(), *types_).Compile(root_, custom_);
  });
  return types_->front();
}

const std::string& Schema::Digest() const {
  std::call_once(digested_, [this] {
    digest_ = base::Sha256(BuiltInDigest() + root_);
    if (!own_) return;
    for (const auto& [name, text] : *own_) digest_ = base::Sha256(digest_.append(name).append(text));
  });
  return digest_;
}

void Schema::Collect(JsonObject& definitions) const {
  for (std::vector<std::string_view> wanted = {root_}; !wanted.empty();) {
    const std::string_view name = wanted.back();
    wanted.pop_back();
    if (definitions.contains(name)) continue;
    const std::string_view text = FindDefinition(own_.get(), name).definition;
    definitions[name] = ParseJson(text);
    std::ranges::copy(ReferencesIn(text), std::back_inserter(wanted));
  }
}

std::vector<std::string_view> ReferencesIn(std::string_view definition) {
  static const std::string kMark = R"("$ref":")" + std::string(kReferencePrefix);
  std::vector<std::string_view> names;
  for (size_t at = 0; (at = definition.find(kMark)) != definition.npos;) {
    definition.remove_prefix(at + kMark.size());
    names.push_back(definition.substr(0, definition.find('"')));
  }
  return names;
}

std::string_view BuiltInDefinition(std::string_view name) {
  const BuiltInType* found = FindBuiltIn(name);
  return found ? found->definition : "";
}

}  // namespace kubefed::api
