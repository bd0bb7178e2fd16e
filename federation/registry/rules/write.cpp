#include "federation/registry/rules/write.h"

#include <array>
#include <optional>

#include <fmt/core.h>

#include "federation/api/patch/apply.h"
#include "federation/api/patch/patch.h"
#include "federation/registry/rules/defaults.h"
#include "federation/registry/rules/resources.h"
#include "federation/registry/rules/scale.h"

namespace kubefed::registry {
namespace {

using api::Json;
using enum WriteVerb;

bool CreatesOnUpdate(const api::Key& key) {
  return IsRole(key) || IsBinding(key) ||
         IsOneOf(key.resource,
                 {kEvents, "endpoints", "leases.coordination.k8s.io", "limitranges", "services"});
}

void CheckExistence(const Write& write, const Json* live) {
  if (live || write.verb == kCreate) return;
  const bool creates = write.verb == kApply || (write.verb == kUpdate && CreatesOnUpdate(write.key));
  if (!creates || !write.subresource.empty()) throw NotFound(write.key);
}

// Fills in what the URL says and the object does not, and refuses an object that says otherwise.
void Identify(const Write& write, Json& object) {
  if (!object.is_object()) throw api::BadRequest("the object must be a JSON or YAML object");
  const Json* metadata = api::Find(object, {"metadata"});
  if (metadata && !metadata->is_object() && !metadata->is_null())
    throw api::BadRequest("metadata must be an object");
  const auto expect = [&](api::JsonPath path, std::string_view wanted) {
    Json& field = api::Ensure(object, path);
    if (field.is_null() || field == "") field = wanted;
    if (field.is_string() && field.get_string() == wanted) return;
    throw api::BadRequest(fmt::format(R"(the {} of the object ({}) does not match the request's ("{}"))",
                                      *std::rbegin(path), api::Serialize(field), wanted));
  };
  expect({"apiVersion"}, write.kind->ApiVersion());
  expect({"kind"}, write.kind->name);
  expect({"metadata", "name"}, write.key.name);
  if (write.kind->namespaced) {
    expect({"metadata", "namespace"}, write.key.ns);
  } else {
    api::Erase(object, {"metadata", "namespace"});
  }
}

void CheckPreconditions(const Write& write, const Json* live, const Json& object) {
  const std::string_view uid = api::StringAt(object, {"metadata", "uid"});
  const std::string_view version = api::StringAt(object, {"metadata", "resourceVersion"});
  const bool versioned = !version.empty() && version != "0";
  const auto invalid = [&](std::string field, std::string_view problem) {
    return api::Invalid(write.kind->group, write.kind->name, write.key.name,
                        {api::InvalidField(std::move(field), problem)});
  };
  if (!live) {
    if (write.verb == kCreate && versioned)
      throw api::BadRequest("resourceVersion should not be set on objects to be created");
    if (write.verb != kCreate && !uid.empty())
      throw Conflict(write.key, fmt::format("the request names uid {}, and there is no such object", uid));
    return;
  }
  const bool other_uid = !uid.empty() && uid != api::StringAt(*live, {"metadata", "uid"});
  if (other_uid && write.verb == kUpdate)
    throw Conflict(write.key, fmt::format("Precondition failed: the object's UID is not {}", uid));
  if (versioned && version != api::StringAt(*live, {"metadata", "resourceVersion"})) {
    throw Conflict(
        write.key,
        "the object has been modified; please apply your changes to the latest version and try again");
  }
  if (other_uid) throw invalid("metadata.uid", "field is immutable");
  if (!versioned && write.verb == kUpdate && (write.kind->custom || write.key.resource == api::kDefinitions))
    throw invalid("metadata.resourceVersion", "must be specified for an update");
}

// An annotation that keeps an object from some clusters. A write that leaves it out keeps it, since the usual
// ways of rotating a Secret or replacing a manifest would otherwise send the object everywhere.
struct Restriction {
  std::string_view annotation;
  // The value that lifts it.
  std::string_view lifted;
};
constexpr auto kRestrictions =
    std::to_array<Restriction>({{api::kClusterSelector, "[]"}, {api::kHubOnly, "false"}});

bool HasManager(const Json& live, std::string_view annotation) {
  const std::string element = fmt::format("f:{}", annotation);
  return std::ranges::any_of(api::ArrayAt(live, {"metadata", "managedFields"}), [&](const Json& entry) {
    return api::Find(entry, {"fieldsV1", "f:metadata", "f:annotations", element}) != nullptr;
  });
}

// This and GiveScopeSelector run after ownership is recorded, so that nobody owns what they add.
void KeepRestrictions(const Write& write, const Json& live, Json& object,
                      std::vector<std::string>& warnings) {
  for (const auto& [annotation, lifted] : kRestrictions) {
    const api::JsonPath path = {"metadata", "annotations", annotation};
    const std::string_view kept = api::StringAt(live, path);
    if (kept.empty() || kept == lifted || api::Find(object, path)) continue;
    api::Ensure(object, path) = kept;
    // The context stands for the selector. And Helm rewrites its records whole, which is not the user's
    // doing.
    if (kept == write.scope || !write.subresource.empty() || IsHelmRecord(write.key)) continue;
    warnings.push_back(
        fmt::format(R"({} keeps {}: {}, which this write leaves out; to lift it, set it to "{}")",
                    write.key.name, annotation, api::Serialize(Json(kept)), lifted));
  }
}

Json Patched(const Write& write, Json target) {
  if (write.verb == kJsonPatch) return api::JsonPatch(std::move(target), write.body);
  if (write.verb == kStrategicPatch && write.subresource != "scale")
    return api::StrategicMergePatch(*write.kind, std::move(target), write.body);
  return api::MergePatch(std::move(target), write.body);
}

// The body as an object of the kind, or the result of patching with it.
Json Requested(const Write& write, const Json* live) {
  const bool patch = write.IsPatch();
  if (write.subresource != "scale") return patch ? Patched(write, *live) : write.body;
  const Json scale = patch ? Patched(write, ScaleOf(*write.kind, *live)) : write.body;
  if (write.verb != kApply) return WithScale(*write.kind, *live, scale);
  return api::Find(scale, {"spec", "replicas"}) ? WithScale(*write.kind, nullptr, scale) : api::JsonObject();
}

Json Applied(const Write& write, const Json* live, const Json& config, const api::FieldManager& manager) {
  // A first apply would hand what nobody owns to a manager, and then conflict with it.
  std::optional<Json> managed;
  for (const Restriction& restriction : kRestrictions) {
    const api::JsonPath path = {"metadata", "annotations", restriction.annotation};
    if (!live || !write.subresource.empty() || !api::Find(*live, path) ||
        HasManager(*live, restriction.annotation))
      continue;
    if (!managed) managed = *live;
    api::Erase(*managed, path);
  }
  return api::Apply(*write.kind, managed ? &*managed : live, config, manager, write.force);
}

void TakeField(const Json* from, Json& to, api::JsonPath path) {
  if (const Json* value = from ? api::Find(*from, path) : nullptr) {
    api::Ensure(to, path) = *value;
  } else {
    api::Erase(to, path);
  }
}

// `status` is written through its subresource, and nothing else is.
void KeepUnwritable(const Write& write, const Json* live, Json& object) {
  if (write.subresource == "status") {
    const Json requested = std::exchange(object, *live);
    TakeField(&requested, object, {"status"});
    TakeField(&requested, object, {"metadata", "managedFields"});
  } else if (write.kind->has_status) {
    TakeField(live, object, {"status"});
  }
}

}  // namespace

bool PatchesOnly(const Json& patch, std::initializer_list<std::string_view> fields) {
  if (patch.is_object())
    return std::ranges::all_of(patch.get_object(),
                               [&](const auto& field) { return IsOneOf(field.key(), fields); });
  const auto is_listed = [&](std::string_view pointer) {
    return pointer.starts_with('/') && IsOneOf(pointer.substr(1, pointer.find('/', 1) - 1), fields);
  };
  return patch.is_array() && std::ranges::all_of(patch.get_array(), [&](const Json& operation) {
           return is_listed(api::StringAt(operation, {"path"})) &&
                  (api::StringAt(operation, {"op"}) != "move" ||
                   is_listed(api::StringAt(operation, {"from"})));
         });
}

Json Propose(const Write& write, const Json* live, const std::string& now,
             std::vector<std::string>& warnings) {
  CheckExistence(write, live);
  Json object = Requested(write, live);
  if (write.verb == kApply && write.subresource != "scale" &&
      (api::StringAt(object, {"apiVersion"}).empty() || api::StringAt(object, {"kind"}).empty()))
    throw api::BadRequest("an applied configuration must have an apiVersion and a kind");
  Identify(write, object);
  CheckPreconditions(write, live, object);

  const api::FieldManager manager = {.name = write.manager, .subresource = write.subresource, .time = now};
  if (write.verb == kApply) object = Applied(write, live, object, manager);
  api::StructureOptions structure = write.structure;
  structure.patched = write.IsPatch() || write.verb == kApply;
  structure.before = live;
  warnings = api::CheckStructure(*write.kind, object, structure);
  KeepUnwritable(write, live, object);
  SetDefaults(write.key, object);
  if (write.verb != kApply) api::RecordUpdate(*write.kind, live, object, manager);
  if (live) KeepRestrictions(write, *live, object, warnings);
  return object;
}

bool GiveScopeSelector(const Write& write, Json& object) {
  const api::JsonPath path = {"metadata", "annotations", api::kClusterSelector};
  if (write.scope.empty() || !write.subresource.empty() || !MayHaveCopies(write.key) ||
      api::Find(object, path))
    return false;
  api::Ensure(object, path) = write.scope;
  return true;
}

}  // namespace kubefed::registry
