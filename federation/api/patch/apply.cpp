#include "federation/api/patch/apply.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/json/json_text.h"
#include "federation/api/patch/managed_fields.h"
#include "federation/api/schema/inspection.h"
#include "federation/api/schema/names.h"
#include "federation/api/schema/typed.h"

namespace kubefed::api {
namespace {

using Managers = std::vector<ManagedFields>;

constexpr size_t kMaxUpdaters = 10;
// Every write goes through every entry.
constexpr size_t kMaxManagers = 128;
constexpr size_t kMaxAnnotationBytes = size_t{256} << 10;

// Takes out what identifies the object, what the server sets, and what the subresource cannot write.
FieldSet Ownable(const Kind& kind, std::string_view subresource, FieldSet set) {
  static const FieldSet kNobodys = [] {
    FieldSet fields;
    for (const std::string_view name : {"f:apiVersion", "f:kind", "f:metadata"}) fields.Insert({name});
    for (const std::string_view name : {"f:name", "f:namespace", "f:creationTimestamp", "f:selfLink", "f:uid",
                                        "f:generation", "f:managedFields", "f:resourceVersion"})
      fields.Insert({"f:metadata", name});
    return fields;
  }();
  std::erase_if(set.children, [&](const FieldSet::Child& child) {
    return kind.has_status && (child.element == "f:status") != (subresource == "status");
  });
  set.member = false;
  return Difference(set, kNobodys);
}

void LimitManagers(size_t count) {
  if (count > kMaxManagers)
    throw TooLarge(fmt::format("an object may have at most {} field managers", kMaxManagers));
}

// The manager's entry, which is new and empty if it had none.
ManagedFields& EntryOf(Managers& managers, const Kind& kind, const FieldManager& manager,
                       Operation operation) {
  const std::string api_version = kind.ApiVersion();
  const auto found = std::ranges::find_if(managers, [&](const ManagedFields& entry) {
    return entry.manager == manager.name && entry.operation == operation &&
           entry.subresource == manager.subresource &&
           (operation == Operation::kApply || entry.api_version == api_version);
  });
  if (found != managers.end()) return *found;
  LimitManagers(managers.size() + 1);
  return managers.emplace_back(ManagedFields{.manager = manager.name,
                                             .operation = operation,
                                             .api_version = api_version,
                                             .subresource = manager.subresource});
}

// Folds the oldest updaters into one entry, so that clients with ever new names cannot grow an object.
void CapUpdaters(Managers& managers) {
  std::vector<ManagedFields*> updaters;
  for (ManagedFields& entry : managers) {
    if (entry.operation == Operation::kUpdate && !entry.fields.Empty()) updaters.push_back(&entry);
  }
  std::ranges::sort(updaters, {}, [](const ManagedFields* e) { return std::tie(e->time, e->manager); });
  std::map<std::string, ManagedFields*> oldest;  // By version.
  size_t count = updaters.size();
  for (ManagedFields* entry : updaters) {
    if (count <= kMaxUpdaters) break;
    ManagedFields* bucket = oldest.emplace(entry->api_version, entry).first->second;
    if (bucket == entry) continue;
    bucket->manager = "ancient-changes";
    bucket->subresource.clear();
    bucket->time = entry->time;
    bucket->fields = Union(bucket->fields, std::exchange(entry->fields, {}));
    --count;
  }
}

void RecordChanges(const Kind& kind, const Json* live, const Json& updated, const FieldManager& manager,
                   Managers& managers) {
  static const Json kNothing = JsonObject();
  Changes changes = Compare(kind.schema->Root(), live ? *live : kNothing, updated);
  FieldSet set = Ownable(kind, manager.subresource, std::move(changes.set));
  if (!managers.empty()) {
    const FieldSet lost = Union(set, Ownable(kind, manager.subresource, std::move(changes.removed)));
    for (ManagedFields& entry : managers) entry.fields = Difference(entry.fields, lost);
  }
  if (set.Empty()) return;
  ManagedFields& own = EntryOf(managers, kind, manager, Operation::kUpdate);
  own.fields = own.fields.Empty() ? std::move(set) : Union(own.fields, set);
  own.time = manager.time;
}

// A client may rewrite the entries, or clear them with [{}]. If it sends none, or bad ones, the old stay.
Managers StartingManagers(const Json* live, const Json& updated, const FieldManager& manager) {
  const Json* sent = Find(updated, {"metadata", "managedFields"});
  if (sent && sent->is_array() && manager.subresource.empty()) {
    LimitManagers(sent->get_array().size());
    if (sent->get_array().size() == 1 && sent->get_array()[0] == JsonObject()) return {};
    try {
      return ReadManagedFields(updated);
    } catch (const StatusError&) {  // NOLINT(bugprone-empty-catch): the stored ones serve.
    }
  }
  return live ? ReadManagedFields(*live) : Managers();
}

// An object whose entries were cleared stays untracked until someone applies it. So does a scale, whose
// entries are those that own the replicas.
bool IsTracked(const Kind& kind, const FieldManager& manager, const Managers& managers) {
  if (manager.subresource != "scale") return !managers.empty();
  return std::ranges::any_of(managers, [&](const ManagedFields& entry) {
    const FieldSet* at = &entry.fields;
    for (const std::string& name : kind.scale->spec_replicas) at = at ? at->Find("f:" + name) : nullptr;
    return at != nullptr;
  });
}

void CheckConfig(const Kind& kind, const Json& config) {
  const auto refuse = [&](std::string_view problem) {
    return BadRequest(fmt::format("the applied {} does not fit its schema: {}", kind.name, problem));
  };
  if (!config.is_object()) throw refuse("it is not an object");
  if (const Json* entries = Find(config, {"metadata", "managedFields"}); entries && !entries->is_null())
    throw BadRequest("metadata.managedFields must be nil");
  Json copy = config;
  const Findings findings = Inspect(kind.schema->Root(), copy);
  if (!findings.unknown.empty())
    throw refuse("." + findings.unknown.front() + ": field not declared in schema");
  for (const auto* causes : {&findings.undecodable, &findings.invalid}) {
    const auto mistyped = std::ranges::find(*causes, kTypeInvalid, &Cause::reason);
    if (mistyped != causes->end()) throw refuse(mistyped->field + ": " + mistyped->message);
  }
  CheckListKeys(kind.schema->Root(), config);
}

// Removes what the manager applied last time, unless someone still owns it.
void Prune(const Type& type, Json& merged, const FieldSet& last, const Managers& managers) {
  const auto without = [&](const FieldSet& fields) {
    Json rest = merged;
    Remove(type, rest, fields, Emptied::kBecomesNull);
    return WithEnclosingFields(type, FieldsOf(type, rest));
  };
  FieldSet owned;
  for (const ManagedFields& entry : managers) owned = Union(owned, entry.fields);
  const FieldSet all = WithEnclosingFields(type, FieldsOf(type, merged));
  FieldSet applied = WithEnclosingFields(type, last);
  // The name is nobody's, and must not go with the last label.
  for (FieldSet::Child& child : applied.children) child.set.member &= child.element != "f:metadata";
  const FieldSet unowned =
      Difference(all, Union(without(applied), WithEnclosingFields(type, std::move(owned))));
  Remove(type, merged, Intersection(Difference(all, without(unowned)), applied), Emptied::kBecomesNull);
}

// kubectl's server-side apply takes over what its client-side apply set, if nobody has changed that since.
FieldSet LeftByClientSideApply(const Type& type, const Json& live) {
  try {
    const Json last = ParseJson(StringAt(live, {"metadata", "annotations", kLastApplied}));
    const Changes changes = Compare(type, last, live);
    return Difference(FieldsOf(type, last), Union(changes.set, changes.removed));
  } catch (const StatusError&) {
    return {};
  }
}

// Keeps the annotation true, so that client-side apply can take the object back.
void UpdateLastApplied(Json& object, Json config) {
  Json* annotation = Find(object, {"metadata", "annotations", kLastApplied});
  if (!annotation || StringAt(*annotation, {}).empty()) return;
  Erase(config, {"metadata", "annotations", kLastApplied});
  *annotation = Serialize(config) + "\n";
  size_t bytes = 0;
  for (const auto& entry : ObjectAt(object, {"metadata", "annotations"}))
    bytes += entry.key().size() + StringAt(entry.value(), {}).size();
  if (bytes > kMaxAnnotationBytes) Erase(object, {"metadata", "annotations", kLastApplied});
}

std::string Describe(const ManagedFields& entry) {
  std::string text = Serialize(Json(entry.manager));
  if (!entry.subresource.empty()) text += " with subresource " + Serialize(Json(entry.subresource));
  return entry.operation == Operation::kUpdate ? text + " using " + entry.api_version : text;
}

void RefuseConflicts(const Managers& managers, const ManagedFields& own, const FieldSet& changed) {
  std::map<std::string, std::vector<std::string>> conflicts;
  size_t count = 0;
  for (const ManagedFields& entry : managers) {
    if (&entry == &own) continue;
    std::vector<std::string> paths = Intersection(entry.fields, changed).Paths();
    count += paths.size();
    if (!paths.empty()) conflicts[Describe(entry)] = std::move(paths);
  }
  if (count == 0) return;
  Status status = {.code = 409, .reason = "Conflict"};
  std::string lines;
  for (const auto& [manager, paths] : conflicts) {
    lines += fmt::format("{}conflicts with {}:", lines.empty() ? "" : "\n", manager);
    for (const std::string& path : paths) {
      if (status.causes.size() >= kMaxReportedFields) break;
      status.causes.push_back({"FieldManagerConflict", "conflict with " + manager, path});
      lines += "\n- " + path;
    }
  }
  const Cause& first = status.causes.front();
  status.message = count == 1
                       ? fmt::format("Apply failed with 1 conflict: {}: {}", first.message, first.field)
                       : fmt::format("Apply failed with {} conflicts: {}", count, lines);
  throw StatusError(std::move(status));
}

}  // namespace

void RecordUpdate(const Kind& kind, const Json* live, Json& updated, const FieldManager& manager) {
  Managers managers = StartingManagers(live, updated, manager);
  if (!live || IsTracked(kind, manager, managers)) RecordChanges(kind, live, updated, manager, managers);
  if (managers.size() > kMaxUpdaters) CapUpdaters(managers);
  WriteManagedFields(updated, std::move(managers));
}

Json Apply(const Kind& kind, const Json* live, const Json& config, const FieldManager& manager, bool force) {
  CheckConfig(kind, config);
  const Type& type = kind.schema->Root();
  Managers managers = live ? ReadManagedFields(*live) : Managers();
  if (live && managers.empty())
    RecordChanges(kind, nullptr, *live, {"before-first-apply", "", manager.time}, managers);

  ManagedFields& own = EntryOf(managers, kind, manager, Operation::kApply);
  own.api_version = kind.ApiVersion();
  const FieldSet last = std::exchange(own.fields, Ownable(kind, manager.subresource, FieldsOf(type, config)));
  Json merged = live ? MergeApplied(kind, *live, config) : config;
  if (!Difference(last, own.fields).Empty()) Prune(type, merged, last, managers);

  const bool kubectl = manager.name == "kubectl";
  if (live) {
    const Changes changes = Compare(type, *live, merged);
    const FieldSet set = Ownable(kind, manager.subresource, changes.set);
    if (!force)
      RefuseConflicts(managers, own, kubectl ? Difference(set, LeftByClientSideApply(type, *live)) : set);
    const FieldSet lost = Union(set, Ownable(kind, manager.subresource, changes.removed));
    for (ManagedFields& entry : managers) {
      if (&entry != &own) entry.fields = Difference(entry.fields, lost);
    }
    // Generated manifests carry `creationTimestamp: null`.
    if (const Json* created = Find(*live, {"metadata", "creationTimestamp"}))
      Ensure(merged, {"metadata", "creationTimestamp"}) = *created;
  }
  if (kubectl) UpdateLastApplied(merged, config);
  Inspect(type, merged);
  if (!live || !Equal(merged, *live)) own.time = manager.time;
  WriteManagedFields(merged, std::move(managers));
  return merged;
}

FieldSet AppliedFields(const Kind& kind, const Json& config) {
  return Ownable(kind, "", FieldsOf(kind.schema->Root(), config));
}

Json MergeApplied(const Kind& kind, const Json& live, const Json& config) {
  Json merged = live;
  MergeInto(kind.schema->Root(), merged, config);
  return merged;
}

void RemoveFields(const Kind& kind, Json& object, const FieldSet& fields) {
  Remove(kind.schema->Root(), object, fields, Emptied::kStays);
}

}  // namespace kubefed::api
