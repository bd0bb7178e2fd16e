#include "federation/server/view.h"

#include <boost/algorithm/string/split.hpp>

#include "federation/registry/encoding.h"
#include "federation/registry/rules/conversion.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::server {
namespace {

constexpr std::string_view kMetaVersion = "meta.k8s.io/v1";

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [separator](char c) { return c == separator; });
  return parts;
}

}  // namespace

View::View(api::KindPtr kind, const Route& route, std::string_view accept, const base::Clock& clock)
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
    if (!range.contains(";as=")) return Form::kWhole;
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

class View::ListStream final : public Stream {
 public:
  ListStream(View view, std::vector<api::ObjectPtr> objects, const api::Json& metadata)
      : view_(std::move(view)), objects_(std::move(objects)), piece_(view_.ListHead(metadata)) {
    Fill();
  }

  [[nodiscard]] bool IsWhole() const { return closed_; }
  [[nodiscard]] bool Waits() const override { return false; }

  std::string Take() {
    Fill();
    return std::exchange(piece_, {});
  }
  base::Task<std::string> Next() override { co_return Take(); }

 private:
  void Fill() {
    constexpr size_t kPieceBytes = size_t{256} * 1024;
    for (; next_ < objects_.size() && piece_.size() < kPieceBytes; ++next_) {
      if (next_ > 0) piece_ += ',';
      view_.AppendItem(piece_, *std::exchange(objects_[next_], nullptr));
    }
    if (next_ == objects_.size() && !std::exchange(closed_, true)) piece_ += "]}";
  }

  View view_;
  std::vector<api::ObjectPtr> objects_;
  std::string piece_;
  size_t next_ = 0;
  bool closed_ = false;
};

Response View::List(std::vector<api::ObjectPtr> objects, const api::Json& metadata) const {
  auto stream = std::make_unique<ListStream>(*this, std::move(objects), metadata);
  if (stream->IsWhole()) return {.body = stream->Take()};
  return {.stream = std::move(stream)};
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
