#include "federation/server/view.h"

#include <boost/algorithm/string/split.hpp>

#include "federation/registry/conversion.h"
#include "federation/registry/encoding.h"
#include "federation/registry/resources.h"

namespace kubefed::server {
namespace {

constexpr std::string_view kMetaVersion = "meta.k8s.io/v1";

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [separator](char c) { return c == separator; });
  return parts;
}

}  // namespace

View::View(api::KindPtr kind, const Route& route, std::string_view accept, const base::Scheduler& clock)
    : kind_(std::move(kind)),
      api_version_(kind_->ApiVersion()),
      form_(Negotiate(accept, route.verb == "list" || route.verb == "deletecollection")),
      clock_(clock) {
  if (route.Text("includeObject") == "None") row_object_ = RowObject::kNone;
  if (route.Text("includeObject") == "Object") row_object_ = RowObject::kObject;
}

View::Form View::Negotiate(std::string_view accept, bool list) {
  std::string compact(accept);
  std::erase(compact, ' ');
  for (const std::string& range : Split(compact, ',')) {
    const std::vector<std::string> parts = Split(range, ';');
    const auto has = [&](std::string_view parameter) { return std::ranges::count(parts, parameter) > 0; };
    if (!registry::IsOneOf(parts.front(), {"", "*/*", "application/*", "application/json"})) continue;
    if (range.find(";as=") == std::string::npos) return Form::kWhole;
    if (!has("g=meta.k8s.io") || !has("v=v1")) continue;
    if (has("as=Table")) return Form::kTable;
    if (has(list ? "as=PartialObjectMetadataList" : "as=PartialObjectMetadata")) return Form::kMetadata;
  }
  throw api::Failure(
      406, "NotAcceptable",
      "replies are application/json: whole, or as meta.k8s.io/v1 Table or PartialObjectMetadata");
}

void View::AppendItem(std::string& out, const api::Object& object) const {
  if (form_ == Form::kMetadata) {
    out += R"({"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":)";
    out.append(registry::MetadataBytes(object)).append("}");
  } else if (form_ == Form::kTable) {
    out +=
        api::Serialize(TableRow(*kind_, registry::ReadAs(object, api_version_), row_object_, clock_.Today()));
  } else if (object.api_version == api_version_) {
    out += object.bytes;
  } else {
    out += api::Serialize(registry::ReadAs(object, api_version_));
  }
}

std::string View::ListHead(const api::Json& metadata) const {
  api::Json head = Bookmark(metadata);
  if (form_ == Form::kTable) {
    api::Erase(head, {"rows"});
  } else {
    head.at("kind").as_string().append("List");
  }
  std::string text = api::Serialize(head);
  text.back() = ',';
  return text + (form_ == Form::kTable ? R"("rows":[)" : R"("items":[)");
}

void View::AppendObject(std::string& out, const api::Object& object) const {
  if (form_ == Form::kTable)
    out += ListHead(api::JsonObject{{"resourceVersion", std::to_string(object.revision)}});
  AppendItem(out, object);
  if (form_ == Form::kTable) out += "]}";
}

std::string View::Object(const api::Object& object) const {
  std::string out;
  AppendObject(out, object);
  return out;
}

std::string View::List(std::span<const api::ObjectPtr> objects, const api::Json& metadata) const {
  std::string out = ListHead(metadata);
  size_t bytes = out.size() + 2;
  for (const api::ObjectPtr& object : objects) bytes += object->bytes.size() + 1;
  if (form_ == Form::kWhole) out.reserve(bytes);
  for (const api::ObjectPtr& object : objects) {
    if (&object != objects.data()) out += ',';
    AppendItem(out, *object);
  }
  out += "]}";
  return out;
}

api::Json View::Bookmark(api::Json metadata) const {
  api::Json object = api::JsonObject{{"apiVersion", api_version_}, {"kind", kind_->name}};
  if (form_ == Form::kMetadata)
    object = api::JsonObject{{"apiVersion", kMetaVersion}, {"kind", "PartialObjectMetadata"}};
  if (form_ == Form::kTable) object = EmptyTable(*kind_);
  api::Ensure(object, {"metadata"}) = std::move(metadata);
  return object;
}

}  // namespace kubefed::server
