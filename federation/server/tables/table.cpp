#include "federation/server/tables/table.h"

#include "federation/server/tables/table_columns.h"

namespace kubefed::server {
namespace {

using api::Json;
using api::JsonArray;
using api::JsonObject;

// An Event's name says nothing, so it comes last and only with `-o wide`.
bool HidesName(const api::Kind& kind) { return kind.name == "Event" && !kind.custom; }

void AddName(const api::Kind& kind, JsonArray& list, Json name) {
  list.insert(HidesName(kind) ? list.end() : list.begin(), std::move(name));
}

JsonObject Definition(const Column& column, std::string_view format) {
  return {{"name", column.name},
          {"type", column.type},
          {"format", format},
          {"description", column.description},
          {"priority", column.priority}};
}

}  // namespace

Json EmptyTable(const api::Kind& kind) {
  JsonArray definitions;
  for (const Column& column : ColumnsOf(kind)) definitions.push_back(Definition(column, ""));
  AddName(kind, definitions, Definition({.name = "Name", .priority = HidesName(kind) ? 1 : 0}, "name"));
  return JsonObject{{"kind", "Table"},
                    {"apiVersion", "meta.k8s.io/v1"},
                    {"metadata", JsonObject()},
                    {"columnDefinitions", std::move(definitions)},
                    {"rows", JsonArray()}};
}

Json TableRow(const api::Kind& kind, Json object, RowObject include, base::WallTime now) {
  JsonObject row;
  JsonArray& cells = row["cells"].emplace_array();
  for (const Column& column : ColumnsOf(kind)) cells.push_back(column.cell(object, now));
  AddName(kind, cells, Json(api::StringAt(object, {"metadata", "name"})));
  if (include == RowObject::kObject) {
    row["object"] = std::move(object);
  } else if (include == RowObject::kMetadata) {
    JsonObject partial = {{"kind", "PartialObjectMetadata"}, {"apiVersion", "meta.k8s.io/v1"}};
    partial["metadata"] = std::move(api::Ensure(object, {"metadata"}));
    row["object"] = std::move(partial);
  }
  return row;
}

}  // namespace kubefed::server
