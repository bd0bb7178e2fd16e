#include "federation/api/schema/definition.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include <fmt/core.h>

#include "federation/api/schema/schema.h"
#include "federation/api/schema/structure.h"
#include "selectors/syntax.h"

namespace kubefed::api {

namespace {

using Strings = std::vector<std::string>;

// ".spec.replicas" as {"spec", "replicas"}.
Strings SplitAtDots(std::string_view path) {
  Strings names;
  std::istringstream parts{std::string(path)};
  for (std::string name; std::getline(parts, name, '.');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

std::string Lowered(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

// Smaller is preferred.
std::tuple<int, int, int, std::string_view> VersionRank(std::string_view version) {
  std::string_view rest = version;
  const auto take = [&rest](std::string_view word) {
    int number = -1;
    if (!rest.starts_with(word)) return number;
    const char* end = std::from_chars(rest.begin() + word.size(), rest.end(), number).ptr;
    if (number >= 0) rest = {end, rest.end()};
    return number;
  };
  const int major = take("v");
  const int beta = take("beta");
  const int alpha = beta < 0 ? take("alpha") : -1;
  if (major < 0 || !rest.empty()) return {3, 0, 0, version};
  return {beta >= 0 ? 1 : alpha >= 0 ? 2 : 0, -major, -std::max(beta, alpha), version};
}

Kind KindOfVersion(const Json& definition, const Json& version) {
  const Json names = ObjectAt(definition, {"spec", "names"});
  Kind kind = {
      .group = std::string(StringAt(definition, {"spec", "group"})),
      .version = std::string(StringAt(version, {"name"})),
      .name = std::string(StringAt(names, {"kind"})),
      .plural = std::string(StringAt(names, {"plural"})),
      .singular = std::string(StringAt(names, {"singular"})),
      .short_names = FromJson<Strings>(ArrayAt(names, {"shortNames"})),
      .categories = FromJson<Strings>(ArrayAt(names, {"categories"})),
      .namespaced = StringAt(definition, {"spec", "scope"}) == "Namespaced",
      .has_status = Find(version, {"subresources", "status"}) != nullptr,
      .columns = FromJson<std::vector<PrinterColumn>>(ArrayAt(version, {"additionalPrinterColumns"})),
      .source = KindSource::kDefinition,
      .custom = true,
  };
  if (kind.singular.empty()) kind.singular = Lowered(kind.name);
  if (const Json* scale = Find(version, {"subresources", "scale"})) {
    kind.scale = {.spec_replicas = SplitAtDots(StringAt(*scale, {"specReplicasPath"})),
                  .status_replicas = SplitAtDots(StringAt(*scale, {"statusReplicasPath"})),
                  .selector = SplitAtDots(StringAt(*scale, {"labelSelectorPath"}))};
  }
  kind.schema = InlineSchema(kind, ObjectAt(version, {"schema", "openAPIV3Schema"}));
  return kind;
}

class DefinitionChecker {
 public:
  std::vector<Cause> Check(const Json& definition) && {
    CheckNames(definition);
    const std::string_view scope = StringAt(definition, {"spec", "scope"});
    Expect(scope == "Namespaced" || scope == "Cluster", "spec.scope", "must be Namespaced or Cluster");
    const JsonArray& versions = ArrayAt(definition, {"spec", "versions"});
    const auto stored = std::ranges::count_if(versions, [](const Json& v) { return BoolAt(v, {"storage"}); });
    Expect(stored == 1, "spec.versions", "must have exactly one version marked as storage version");
    std::set<std::string_view> seen;
    for (size_t i = 0; i < versions.size(); ++i) {
      const std::string path = fmt::format("spec.versions[{}]", i);
      Expect(seen.insert(StringAt(versions[i], {"name"})).second, path + ".name", "must be unique");
      CheckVersion(versions[i], path);
    }
    return std::move(causes_);
  }

 private:
  void Expect(bool holds, const std::string& field, std::string_view problem) {
    constexpr size_t kMostCauses = 100;
    if (!holds && causes_.size() < kMostCauses) causes_.push_back(InvalidField(field, problem));
  }
  void ExpectLabel(std::string_view text, const std::string& field) {
    Expect(selectors::IsDnsLabel(text) && text.front() >= 'a', field,
           "must be a DNS label that starts with a letter");
  }

  void CheckNames(const Json& definition) {
    const std::string_view group = StringAt(definition, {"spec", "group"});
    const Json names = ObjectAt(definition, {"spec", "names"});
    Expect(selectors::IsDnsSubdomain(group) && group.contains('.'), "spec.group",
           "should be a domain with at least one dot");
    Expect(StringAt(definition, {"metadata", "name"}) ==
               fmt::format("{}.{}", StringAt(names, {"plural"}), group),
           "metadata.name", R"(must be spec.names.plural+"."+spec.group)");
    ExpectLabel(StringAt(names, {"plural"}), "spec.names.plural");
    ExpectLabel(Lowered(StringAt(names, {"kind"})), "spec.names.kind");
    if (const auto singular = StringAt(names, {"singular"}); !singular.empty())
      ExpectLabel(singular, "spec.names.singular");
    for (const std::string list : {"shortNames", "categories"}) {
      for (const Json& name : ArrayAt(names, {list})) ExpectLabel(StringAt(name, {}), "spec.names." + list);
    }
  }

  void CheckVersion(const Json& version, const std::string& path) {
    ExpectLabel(StringAt(version, {"name"}), path + ".name");
    const Json* schema = Find(version, {"schema", "openAPIV3Schema"});
    const std::string root = path + ".schema.openAPIV3Schema";
    Expect(schema != nullptr, root, "schemas are required");
    if (schema) {
      const std::string_view type = StringAt(*schema, {"type"});
      Expect(type.empty() || type == "object", root + ".type", "must be object at the root");
      CheckSchema(*schema, root);
    }
    if (const Json* scale = Find(version, {"subresources", "scale"})) {
      for (const std::string part : {"spec", "status"}) {
        const std::string_view replicas = StringAt(*scale, {part + "ReplicasPath"});
        Expect(replicas.starts_with("." + part + ".") && SplitAtDots(replicas).size() < kMaxNesting,
               fmt::format("{}.subresources.scale.{}ReplicasPath", path, part),
               "should be a path under ." + part);
      }
    }
    for (const Json& column : ArrayAt(version, {"additionalPrinterColumns"})) {
      Expect(!StringAt(column, {"name"}).empty() && StringAt(column, {"jsonPath"}).starts_with('.'),
             path + ".additionalPrinterColumns", "each needs a name, and a jsonPath that starts with a dot");
    }
  }

  // What pruning and merging rely on.
  void CheckSchema(const Json& schema, const std::string& path) {
    static const std::set<std::string_view> kTypes = {"array",  "boolean", "integer",
                                                      "number", "object",  "string"};
    const std::string_view type = StringAt(schema, {"type"});
    const bool untyped = BoolAt(schema, {"x-kubernetes-int-or-string"}) ||
                         BoolAt(schema, {"x-kubernetes-preserve-unknown-fields"});
    Expect(kTypes.contains(type) || (type.empty() && untyped), path + ".type",
           "must be array, boolean, integer, number, object or string");
    Expect(!Find(schema, {"$ref"}), path + ".$ref", "is not supported");
    const Json* items = Find(schema, {"items"});
    Expect(type != "array" || (items && items->is_object()), path + ".items", "must be one schema");
    const JsonArray& keys = ArrayAt(schema, {"x-kubernetes-list-map-keys"});
    const bool declared = std::ranges::all_of(
        keys, [&](const Json& key) { return Find(schema, {"items", "properties", StringAt(key, {})}); });
    Expect(declared && keys.empty() != (StringAt(schema, {"x-kubernetes-list-type"}) == "map"),
           path + ".x-kubernetes-list-map-keys", "must name fields of the items, in a list of type map");

    for (const std::string_view keyword : {"items", "additionalProperties"}) {
      if (const Json* inner = Find(schema, {keyword}); inner && inner->is_object())
        CheckSchema(*inner, fmt::format("{:.1000}.{}", path, keyword));
    }
    for (const auto& property : ObjectAt(schema, {"properties"})) {
      CheckSchema(property.value(),
                  fmt::format("{:.1000}.properties[{:.200}]", path, std::string_view(property.key())));
    }
  }

  std::vector<Cause> causes_;
};

}  // namespace

Kind KindOfResource(std::string_view group, std::string_view version, const Json& resource) {
  Kind kind = {
      .group = std::string(group),
      .version = std::string(version),
      .name = std::string(StringAt(resource, {"responseKind", "kind"})),
      .plural = std::string(StringAt(resource, {"resource"})),
      .singular = std::string(StringAt(resource, {"singularResource"})),
      .short_names = FromJson<Strings>(ArrayAt(resource, {"shortNames"})),
      .categories = FromJson<Strings>(ArrayAt(resource, {"categories"})),
      .namespaced = StringAt(resource, {"scope"}) == "Namespaced",
  };
  for (const Json& part : ArrayAt(resource, {"subresources"})) {
    const std::string_view name = StringAt(part, {"subresource"});
    if (name == "status") kind.has_status = true;
    if (name == "scale") kind.scale = {{"spec", "replicas"}, {"status", "replicas"}, {"spec", "selector"}};
  }
  return kind;
}

void AddObjectFields(Json& schema) {
  Ensure(schema, {"type"}) = "object";
  Ensure(schema, {"properties", "apiVersion", "type"}) = "string";
  Ensure(schema, {"properties", "kind", "type"}) = "string";
  const JsonObject reference = {{"$ref", fmt::format("{}{}", kReferencePrefix, kObjectMetaDefinition)}};
  Ensure(schema, {"properties", "metadata"}).emplace_object()["allOf"].emplace_array().push_back(reference);
}

std::shared_ptr<const Schema> InlineSchema(const Kind& kind, Json schema) {
  AddObjectFields(schema);
  // As Kubernetes names them: com.example.v1.Widget.
  std::string name = kind.version + "." + kind.name;
  for (const std::string& part : SplitAtDots(kind.group)) name.insert(0, part + ".");
  auto definitions = std::make_shared<Definitions>();
  definitions->emplace(name, Serialize(schema));
  return std::make_shared<Schema>(std::move(name), std::move(definitions), kind.custom);
}

bool HasVersion(const Json& definition, std::string_view version) {
  return std::ranges::any_of(ArrayAt(definition, {"spec", "versions"}),
                             [&](const Json& each) { return StringAt(each, {"name"}) == version; });
}

bool VersionPrecedes(std::string_view a, std::string_view b) { return VersionRank(a) < VersionRank(b); }

std::vector<KindPtr> KindsOfDefinition(const Json& definition) {
  std::vector<KindPtr> kinds;
  for (const Json& version : ArrayAt(definition, {"spec", "versions"})) {
    if (BoolAt(version, {"served"}))
      kinds.push_back(std::make_shared<Kind>(KindOfVersion(definition, version)));
  }
  std::ranges::sort(kinds, VersionPrecedes, &Kind::version);
  return kinds;
}

std::vector<Cause> CheckDefinition(const Json& definition) { return DefinitionChecker().Check(definition); }

}  // namespace kubefed::api
