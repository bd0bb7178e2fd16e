#include "federation/api/schema/discovered_schema.h"

#include <algorithm>
#include <set>

#include "federation/api/schema/structure.h"
#include "selectors/syntax.h"

namespace kubefed::api {
namespace {

constexpr std::string_view kKindExtension = "x-kubernetes-group-version-kind";
constexpr std::string_view kInnerSchemas[] = {"items", "additionalProperties"};

// The built-in kind with this resource: in this version, if there is one.
KindPtr BuiltInLike(const Kind& kind) {
  KindPtr found;
  for (const KindPtr& built_in : BuiltInKinds()) {
    if (built_in->plural == kind.plural && built_in->group == kind.group &&
        (!found || built_in->version == kind.version))
      found = built_in;
  }
  return found;
}

// Names reach store keys, URLs and terminals. Another version of a built-in resource would share its
// objects and escape its schema.
bool MayBeLearnt(const Kind& kind) {
  constexpr std::string_view kHubsOwnGroups[] = {"federation", "authentication.k8s.io",
                                                 "authorization.k8s.io"};
  const auto is_name = [](std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    return selectors::IsDnsLabel(name);
  };
  const KindPtr built_in = BuiltInLike(kind);
  return (kind.group.empty() || selectors::IsDnsSubdomain(kind.group)) &&
         selectors::IsDnsLabel(kind.version) && selectors::IsDnsLabel(kind.plural) && is_name(kind.name) &&
         (kind.singular.empty() || is_name(kind.singular)) &&
         std::ranges::all_of(kind.short_names, is_name) && std::ranges::all_of(kind.categories, is_name) &&
         std::ranges::count(kHubsOwnGroups, kind.group) == 0 &&
         (!built_in || built_in->version == kind.version);
}

bool IsStored(const Json& resource) {
  const JsonArray& verbs = ArrayAt(resource, {"verbs"});
  return std::ranges::all_of(std::initializer_list<const char*>{"watch", "patch", "delete"},
                             [&](const char* verb) { return std::ranges::count(verbs, Json(verb)) > 0; });
}

// What places and merges a value, without limits or prose.
Json Structure(const Json& schema) {
  static const std::set<std::string_view> kKept = {"type",
                                                   "format",
                                                   "nullable",
                                                   "$ref",
                                                   "x-kubernetes-int-or-string",
                                                   "x-kubernetes-preserve-unknown-fields",
                                                   "x-kubernetes-embedded-resource",
                                                   "x-kubernetes-list-type",
                                                   "x-kubernetes-list-map-keys",
                                                   "x-kubernetes-map-type",
                                                   "x-kubernetes-patch-strategy",
                                                   "x-kubernetes-patch-merge-key"};
  if (schema.is_bool()) return schema;
  Json kept = JsonObject();
  for (const auto& entry : ObjectAt(schema, {})) {
    const std::string_view keyword = entry.key();
    const Json& value = entry.value();
    const JsonArray& all = ArrayAt(value, {});
    if (kKept.contains(keyword) ||
        (keyword == "default" && (value.is_primitive() || value == JsonObject()))) {
      Ensure(kept, {keyword}) = value;
    } else if (std::ranges::count(kInnerSchemas, keyword) > 0) {
      Ensure(kept, {keyword}) = Structure(value);
    } else if (keyword == "allOf" && all.size() == 1 && Find(all.front(), {"$ref"})) {
      Ensure(kept, {keyword}).emplace_array().push_back(Structure(all.front()));
    }
  }
  for (const auto& property : ObjectAt(schema, {"properties"}))
    Ensure(kept, {"properties", property.key()}) = Structure(property.value());
  return kept;
}

// Calls `visit` for each pair of schemas at the same place in both.
void Zip(const Json& from, Json& to, void (*visit)(const Json& from, Json& to)) {
  if (!to.is_object() || StringAt(from, {"type"}) != StringAt(to, {"type"})) return;
  for (const std::string_view keyword : kInnerSchemas) {
    if (const Json* inner = Find(from, {keyword}); inner && Find(to, {keyword}))
      Zip(*inner, *Find(to, {keyword}), visit);
  }
  for (const auto& property : ObjectAt(from, {"properties"})) {
    if (Json* partner = Find(to, {"properties", property.key()})) Zip(property.value(), *partner, visit);
  }
  visit(from, to);
}

void AddMissingFields(const Json& from, Json& to) {
  for (const auto& property : ObjectAt(from, {"properties"})) {
    if (Json& slot = Ensure(to, {"properties", property.key()}); slot.is_null()) slot = property.value();
  }
}

void AddMissingDescription(const Json& from, Json& to) {
  const std::string_view text = StringAt(from, {"description"});
  if (!text.empty()) to.get_object().emplace("description", text);
}

// Where both have a field, the built-in definition stands, and else `schema` does.
void Define(DiscoveredSchema& discovered, const std::string& name, Json schema) {
  if (const auto known = discovered.definitions.find(name); known != discovered.definitions.end())
    Zip(ParseJson(known->second), schema, AddMissingFields);
  const std::string_view built_in = BuiltInDefinition(name);
  if (!built_in.empty()) {
    const Json members = std::exchange(schema, ParseJson(built_in));
    Zip(members, schema, AddMissingFields);
  }
  discovered.definitions[name] = Serialize(schema);
  if (discovered.definitions[name] == built_in) discovered.definitions.erase(name);
}

// The names of the roots and of all that they refer to. `text_of` gives a definition that outlives the call.
template <typename Lookup>
std::set<std::string> Reachable(const StringMap& roots, Lookup text_of) {
  std::set<std::string> reached;
  std::vector<std::string> wanted;
  for (const auto& [plural, root] : roots) wanted.push_back(root);
  while (!wanted.empty()) {
    const auto [name, added] = reached.insert(std::move(wanted.back()));
    wanted.pop_back();
    if (!added) continue;
    for (const std::string_view reference : ReferencesIn(text_of(*name))) wanted.emplace_back(reference);
  }
  return reached;
}

std::string_view TextOf(const DiscoveredSchema& discovered, const std::string& name) {
  const auto found = discovered.definitions.find(name);
  return found == discovered.definitions.end() ? BuiltInDefinition(name) : found->second;
}

bool IsOfKind(const Json& group_version_kind, const Kind& kind) {
  return StringAt(group_version_kind, {"kind"}) == kind.name &&
         StringAt(group_version_kind, {"group"}) == kind.group &&
         StringAt(group_version_kind, {"version"}) == kind.version;
}

std::string RootOf(const Kind& kind, const Json& document) {
  for (const auto& schema : ObjectAt(document, {"components", "schemas"})) {
    for (const Json& claim : ArrayAt(schema.value(), {kKindExtension})) {
      if (IsOfKind(claim, kind)) return schema.key();
    }
  }
  return "";
}

bool TakesStrategicPatch(const Kind& kind, const Json& document) {
  return std::ranges::any_of(ObjectAt(document, {"paths"}), [&](const auto& path) {
    const Json* claim = Find(path.value(), {"patch", kKindExtension});
    return claim && IsOfKind(*claim, kind) &&
           Find(path.value(), {"patch", "requestBody", "content", "application/strategic-merge-patch+json"});
  });
}

}  // namespace

std::vector<Kind> StorableKinds(std::string_view api_version, const Json& resource_list) {
  const size_t slash = api_version.find('/');
  std::set<std::string_view> names;
  for (const Json& resource : ArrayAt(resource_list, {"resources"}))
    names.insert(StringAt(resource, {"name"}));
  std::vector<Kind> kinds;
  for (const Json& resource : ArrayAt(resource_list, {"resources"})) {
    auto kind =
        FromJson<Kind>(JsonObject{{"group", slash == api_version.npos ? "" : api_version.substr(0, slash)},
                                  {"version", api_version.substr(slash + 1)},
                                  {"name", StringAt(resource, {"kind"})},
                                  {"plural", StringAt(resource, {"name"})},
                                  {"singular", StringAt(resource, {"singularName"})},
                                  {"shortNames", ArrayAt(resource, {"shortNames"})},
                                  {"categories", ArrayAt(resource, {"categories"})},
                                  {"namespaced", BoolAt(resource, {"namespaced"})}});
    kind.has_status = names.contains(kind.plural + "/status");
    if (IsStored(resource) && MayBeLearnt(kind)) kinds.push_back(std::move(kind));
  }
  return kinds;
}

void CompleteFromDefinition(Kind& kind, const Json& definition) {
  if (!CheckDefinition(definition).empty()) return;
  for (const KindPtr& defined : KindsOfDefinition(definition)) {
    if (defined->version != kind.version) continue;
    kind.columns = defined->columns;
    kind.scale = defined->scale;
  }
}

void Learn(DiscoveredSchema& discovered, const std::vector<Kind>& kinds, const Json& document) {
  StringMap roots;
  std::set<std::string> new_roots;
  for (const Kind& kind : kinds) {
    const std::string root = RootOf(kind, document);
    if (root.empty()) continue;
    const auto known = std::ranges::find(discovered.kinds, kind.plural, &Kind::plural);
    Kind& learnt = known == discovered.kinds.end() ? discovered.kinds.emplace_back(kind) : * known = kind;
    learnt.custom = !TakesStrategicPatch(kind, document);
    discovered.roots[kind.plural] = roots[kind.plural] = root;
    if (BuiltInDefinition(root).empty()) new_roots.insert(root);
  }
  Reachable(roots, [&](const std::string& name) {
    if (const Json* theirs = Find(document, {"components", "schemas", name})) {
      Json schema = Structure(*theirs);
      if (new_roots.contains(name)) AddObjectFields(schema);
      Define(discovered, name, std::move(schema));
    }
    return TextOf(discovered, name);
  });
}

void Unlearn(DiscoveredSchema& discovered, std::string_view plural) {
  std::erase_if(discovered.kinds, [&](const Kind& kind) { return kind.plural == plural; });
  discovered.roots.erase(std::string(plural));
  const auto needed =
      Reachable(discovered.roots, [&](const std::string& name) { return TextOf(discovered, name); });
  std::erase_if(discovered.definitions, [&](const auto& entry) { return !needed.contains(entry.first); });
}

std::vector<KindPtr> KindsOfSchema(DiscoveredSchema discovered) {
  // The built-in definitions may have grown since this was stored.
  std::vector<std::string> widened;
  for (const auto& [name, text] : discovered.definitions) {
    if (!BuiltInDefinition(name).empty()) widened.push_back(name);
  }
  for (const std::string& name : widened) Define(discovered, name, ParseJson(discovered.definitions[name]));

  const auto definitions = std::make_shared<const Definitions>(std::move(discovered.definitions));
  std::vector<KindPtr> kinds;
  for (Kind& kind : discovered.kinds) {
    if (!MayBeLearnt(kind)) continue;
    if (const KindPtr built_in = BuiltInLike(kind)) {
      kind = *built_in;
      kind.schema = std::make_shared<Schema>(built_in->schema->Name(), definitions);
    } else {
      kind.source = KindSource::kMember;
      kind.schema = std::make_shared<Schema>(discovered.roots[kind.plural], definitions, kind.custom);
    }
    kinds.push_back(std::make_shared<Kind>(std::move(kind)));
  }
  return kinds;
}

void CopyDescriptions(const Json& from, Json& to) {
  for (const auto& schema : ObjectAt(from, {"components", "schemas"})) {
    if (Json* partner = Find(to, {"components", "schemas", schema.key()}))
      Zip(schema.value(), *partner, AddMissingDescription);
  }
}

}  // namespace kubefed::api
