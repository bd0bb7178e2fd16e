#include "sync/desired/render.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "sync/kinds/kind_rules.h"
#include "sync/policy/policy.h"

namespace kubefed::sync {
namespace {

// Everything else in an object's metadata belongs to the server that holds it.
void KeepOnlyPortable(api::Json& object) {
  api::Erase(object, {"status"});
  api::Json metadata;
  for (const std::string_view field : {"name", "namespace"}) {
    if (const auto value = api::StringAt(object, {"metadata", field}); !value.empty())
      api::Ensure(metadata, {field}) = value;
  }
  for (const auto& label : api::ObjectAt(object, {"metadata", "labels"})) {
    if (label.key() != api::kOwnerLabel) api::Ensure(metadata, {"labels", label.key()}) = label.value();
  }
  for (const auto& annotation : api::ObjectAt(object, {"metadata", "annotations"})) {
    if (!IsFederationKey(annotation.key()) && annotation.key() != api::kLastApplied) {
      api::Ensure(metadata, {"annotations", annotation.key()}) = annotation.value();
    }
  }
  api::Ensure(object, {"metadata"}) = std::move(metadata);
}

// A member records no owner for the data that comes from stringData, so it could never be pruned.
void FoldStringData(api::Json& secret) {
  for (const auto& [key, text] : api::StringMapAt(secret, {"stringData"}))
    api::Ensure(secret, {"data", key}) = base::EncodeBase64(text);
  api::Erase(secret, {"stringData"});
}

// Shorter ones would mask common words, and show the value by their place.
constexpr size_t kShortest = 4;

void RedactLines(std::string& message, std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n\"\\"));
    if (line.size() >= kShortest) boost::replace_all(message, line, "***");
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace

Rendered Render(const Federation& federation, const api::Object& object, api::Revision revision,
                const api::Kind* kind, const std::vector<std::string>& patches) {
  const KindRules& rules = RulesFor(object.key.resource);
  api::Json config = object.Parse();
  KeepOnlyPortable(config);
  if (rules.strip != nullptr) rules.strip(config);
  if (!patches.empty()) {
    if (!kind) throw std::invalid_argument("the hub no longer knows this version of the kind");
    for (const std::string& patch : patches) config = ApplyPatch(*kind, std::move(config), patch);
    if (IsLocal(object.key, config))
      throw std::invalid_argument("the overrides make it an object that is never sent");
    KeepOnlyPortable(config);
    if (object.key.resource == api::kSecrets) FoldStringData(config);
  }
  if (const std::string note = rules.note != nullptr ? rules.note(config) : ""; !note.empty()) {
    api::Ensure(config, {"metadata", "annotations", kSentAnnotation}) = note;
  }
  const uint64_t digest = Digest(federation, api::Serialize(config));
  WriteMark(federation, object.key, {.source_uid = object.uid, .revision = revision, .digest = digest},
            config);
  return {.config = std::move(config), .digest = digest};
}

std::string Redact(std::string message, const api::Json& secret) {
  for (const auto& [key, encoded] : api::StringMapAt(secret, {"data"})) {
    RedactLines(message, encoded);
    RedactLines(message, base::DecodeBase64(encoded).value_or(""));
  }
  return message;
}

bool QuotesShortValue(std::string_view message, const api::Json& secret) {
  const auto is_in_word = [&](size_t at) {
    return at < message.size() && std::isalnum(static_cast<unsigned char>(message[at]));
  };
  return std::ranges::any_of(api::StringMapAt(secret, {"data"}), [&](const auto& item) {
    std::string value = base::DecodeBase64(item.second).value_or("");
    value.erase(value.find_last_not_of("\r\n") + 1);
    if (value.empty() || value.size() >= kShortest) return false;
    for (size_t at = message.find(value); at != std::string_view::npos; at = message.find(value, at + 1)) {
      if (!is_in_word(at - 1) && !is_in_word(at + value.size())) return true;
    }
    return false;
  });
}

std::string WithoutValues(const api::Status& failure) {
  std::string words = failure.reason.empty() ? fmt::format("status {}", failure.code) : failure.reason;
  for (const api::Cause& cause : failure.causes) {
    if (!cause.field.empty()) words += fmt::format(", at {}", cause.field);
  }
  return words + " (the member's words are withheld, since they may quote what must not be shown)";
}

}  // namespace kubefed::sync
