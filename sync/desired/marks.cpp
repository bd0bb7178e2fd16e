#include "sync/desired/marks.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/client/paths.h"

namespace kubefed::sync {
namespace {

// The annotation is FEDERATION/RESOURCE/NAMESPACE/NAME/SOURCE-UID/REVISION/DIGEST.
std::string Prefix(const Federation& federation, const api::Key& key) {
  return fmt::format("{}/{}/{}/{}/", federation.uid, key.resource, key.ns, key.name);
}

std::string_view TakePart(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

template <typename Number>
bool ReadNumber(std::string_view text, Number& number, int base) {
  const auto result = std::from_chars(text.begin(), text.end(), number, base);
  return result.ec == std::errc() && result.ptr == text.end();
}

}  // namespace

client::Request ApplyRequest(std::string path, std::string body, bool dry_run) {
  // Validation would only have the member parse the body again, for keys that come twice. An apply refuses
  // unknown fields either way.
  return {.method = "PATCH",
          .target = client::WithQuery(std::move(path), {{"fieldManager", kFieldManager},
                                                        {"force", "true"},
                                                        {"fieldValidation", "Ignore"},
                                                        {"dryRun", dry_run ? "All" : ""}}),
          .body = std::move(body),
          .content_type = "application/apply-patch+yaml"};
}

uint64_t Digest(const Federation& federation, std::string_view content) {
  uint64_t digest = 0;
  for (const char byte : base::HmacSha256(federation.digest_key, content).substr(0, sizeof digest)) {
    digest = digest << 8U | static_cast<unsigned char>(byte);
  }
  return digest;
}

void WriteMark(const Federation& federation, const api::Key& key, const Mark& mark, api::Json& copy) {
  api::Ensure(copy, {"metadata", "labels", api::kOwnerLabel}) = federation.uid;
  api::Ensure(copy, {"metadata", "annotations", api::kCopyAnnotation}) =
      fmt::format("{}{}/{}/{:016x}", Prefix(federation, key), mark.source_uid, mark.revision, mark.digest);
}

std::optional<Mark> ReadMark(const Federation& federation, const api::Key& key, const api::Json& copy) {
  std::string_view text = api::StringAt(copy, {"metadata", "annotations", api::kCopyAnnotation});
  const std::string prefix = Prefix(federation, key);
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  Mark mark{.source_uid = std::string(TakePart(text))};
  if (!ReadNumber(TakePart(text), mark.revision, 10) || !ReadNumber(text, mark.digest, 16))
    return std::nullopt;
  return mark;
}

std::string_view OwnerOf(const api::Json& copy) {
  return api::StringAt(copy, {"metadata", "labels", api::kOwnerLabel});
}

size_t HashFields(const api::Json& fields_v1) { return std::hash<std::string>()(api::Serialize(fields_v1)); }

}  // namespace kubefed::sync
