#include "federation/api/patch/managed_fields.h"

#include <algorithm>
#include <tuple>

#include "federation/api/json/status.h"

namespace kubefed::api {

std::vector<ManagedFields> ReadManagedFields(const Json& object) {
  std::vector<ManagedFields> entries;
  for (const Json& entry : ArrayAt(object, {"metadata", "managedFields"})) {
    const std::string_view operation = StringAt(entry, {"operation"});
    if ((operation != "Apply" && operation != "Update") || StringAt(entry, {"apiVersion"}).empty() ||
        StringAt(entry, {"fieldsType"}) != "FieldsV1")
      throw BadRequest("an entry of managedFields needs an operation, an apiVersion and a fieldsType");
    const Json* fields = Find(entry, {"fieldsV1"});
    entries.push_back({.manager = std::string(StringAt(entry, {"manager"})),
                       .operation = operation == "Apply" ? Operation::kApply : Operation::kUpdate,
                       .api_version = std::string(StringAt(entry, {"apiVersion"})),
                       .time = std::string(StringAt(entry, {"time"})),
                       .subresource = std::string(StringAt(entry, {"subresource"})),
                       .fields = fields ? FieldSet::FromFieldsV1(*fields) : FieldSet()});
  }
  return entries;
}

void WriteManagedFields(Json& object, std::vector<ManagedFields> entries) {
  std::ranges::sort(entries, {}, [](const ManagedFields& e) {
    return std::tie(e.operation, e.time, e.manager, e.api_version, e.subresource);
  });
  JsonArray list;
  for (const ManagedFields& entry : entries) {
    if (entry.fields.Empty()) continue;
    JsonObject& json = list.emplace_back(JsonObject(7)).get_object();
    json["apiVersion"] = entry.api_version;
    json["fieldsType"] = "FieldsV1";
    json["fieldsV1"] = entry.fields.ToFieldsV1();
    if (!entry.manager.empty()) json["manager"] = entry.manager;
    json["operation"] = entry.operation == Operation::kApply ? "Apply" : "Update";
    if (!entry.subresource.empty()) json["subresource"] = entry.subresource;
    if (!entry.time.empty()) json["time"] = entry.time;
  }
  if (list.empty()) {
    Erase(object, {"metadata", "managedFields"});
  } else {
    Ensure(object, {"metadata", "managedFields"}) = std::move(list);
  }
}

}  // namespace kubefed::api
