#include "federation/registry/encoding.h"

#include <fmt/core.h>

#include "federation/api/json/status.h"

namespace kubefed::registry {
namespace {

constexpr std::string_view kMetadataField = R"("metadata":)";

// Where the metadata's opening brace is. Only two strings come before it.
size_t MetadataStart(std::string_view bytes) { return bytes.find(kMetadataField) + kMetadataField.size(); }

// Just past the brace that closes the one at `start`.
size_t ObjectEnd(std::string_view bytes, size_t start) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = start; at < bytes.size(); ++at) {
    const char c = bytes[at];
    if (c == '\\') {
      ++at;
    } else if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && c == '{') {
      ++depth;
    } else if (!quoted && c == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return bytes.size();
}

std::string RevisionField(api::Revision revision) {
  return revision == 0 ? "" : fmt::format(R"("resourceVersion":"{}",)", revision);
}

}  // namespace

std::string EncodeObject(api::Json object, size_t max_bytes) {
  api::Erase(object, {"metadata", "resourceVersion"});
  std::string value = "{";
  for (const std::string_view field : {"apiVersion", "kind", "metadata"}) {
    value.append("\"").append(field).append("\":").append(api::Serialize(object.at(field))).append(",");
    api::Erase(object, {field});
  }
  if (object.get_object().empty()) value.pop_back();
  value.append(api::Serialize(object), 1);

  if (value.size() > max_bytes) {
    throw api::TooLarge(
        fmt::format("the object would take {} bytes, and the limit is {}", value.size(), kMaxObjectBytes));
  }
  return value;
}

api::ObjectPtr DecodeObject(api::Key key, std::string_view value, api::Revision revision) {
  const size_t start = MetadataStart(value);
  const size_t end = ObjectEnd(value, start);
  const api::Json head = api::ParseJson(std::string(value.substr(0, end)) + "}");
  const std::string revision_field = RevisionField(revision);
  std::string bytes;
  bytes.reserve(value.size() + revision_field.size());
  bytes.append(value.substr(0, start + 1)).append(revision_field).append(value.substr(start + 1));
  return std::make_shared<const api::Object>(
      api::Object{.key = std::move(key),
                  .api_version = std::string(api::StringAt(head, {"apiVersion"})),
                  .uid = std::string(api::StringAt(head, {"metadata", "uid"})),
                  .revision = revision,
                  .labels = api::StringMapAt(head, {"metadata", "labels"}),
                  .deleting = api::Find(head, {"metadata", "deletionTimestamp"}) != nullptr,
                  .bytes = std::move(bytes),
                  .after_metadata = value.size() - end});
}

std::string_view MetadataBytes(const api::Object& object) {
  const size_t start = MetadataStart(object.bytes);
  return std::string_view(object.bytes).substr(start, object.bytes.size() - object.after_metadata - start);
}

api::Object AtRevision(api::Object object, api::Revision revision) {
  object.bytes.replace(MetadataStart(object.bytes) + 1, RevisionField(object.revision).size(),
                       RevisionField(revision));
  object.revision = revision;
  return object;
}

}  // namespace kubefed::registry
