#include "sync/desired/helm_records.h"

#include <algorithm>

#include "federation/api/json/status.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/base/gzip.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::sync {
namespace {

// A record holds at most 1 MiB, and manifests compress about twenty times.
constexpr size_t kMaxReleaseBytes = size_t{32} << 20U;

// Those in the namespace whose release's name starts like that.
std::vector<DesiredObjectPtr> RecordsIn(const DesiredState& desired_state, const std::string& ns,
                                        std::string_view start = "") {
  std::vector<DesiredObjectPtr> records;
  const std::string name = std::string(registry::kHelmRecordPrefix).append(start);
  for (const char* resource : {"secrets", "configmaps"})
    records.append_range(desired_state.NamedLike({resource, ns, name}));
  std::erase_if(records, [](const DesiredObjectPtr& record) { return !record->object; });
  return records;
}

// Helm stores JSON, gzipped and in base64. Null if it cannot be read.
api::Json Decode(const api::Object& record) {
  std::optional<std::string> bytes = base::DecodeBase64(api::StringAt(record.Parse(), {"data", "release"}));
  if (record.key.resource == api::kSecrets) bytes = bytes.and_then(base::DecodeBase64);
  try {
    return api::ParseJson(base::Gunzip(bytes.value_or(""), kMaxReleaseBytes).value_or(""));
  } catch (const api::StatusError&) {
    return nullptr;
  }
}

bool MayRunNow(const DesiredObject& record, const api::Json& hook) {
  const std::string_view status = StatusOfRecord(record);
  const bool is_test = api::StringAt(hook, {"metadata", "annotations", kHookAnnotation}).starts_with("test");
  // `helm test` leaves the status alone, so only the hook's own namespace narrows the search for its release.
  return is_test ? status == "deployed" && record.key.ns == api::StringAt(hook, {"metadata", "namespace"})
                 : status.starts_with("pending-") || status == "uninstalling";
}

bool Lists(const DesiredObject& record, const api::Json& hook) {
  return std::ranges::any_of(api::ArrayAt(Decode(*record.object), {"hooks"}), [&](const api::Json& listed) {
    return api::StringAt(listed, {"kind"}) == api::StringAt(hook, {"kind"}) &&
           api::StringAt(listed, {"name"}) == api::StringAt(hook, {"metadata", "name"});
  });
}

DesiredObjectPtr FindRecord(const DesiredState& desired_state, const api::Json& hook,
                            bool (*is_candidate)(const DesiredObject&, const api::Json&)) {
  std::vector<DesiredObjectPtr> found;
  const auto search = [&](const std::string& ns) {
    for (const DesiredObjectPtr& record : RecordsIn(desired_state, ns)) {
      if (is_candidate(*record, hook) && Lists(*record, hook) &&
          record == LatestRecord(desired_state, ns, ReleaseOfRecord(record->key)))
        found.push_back(record);
    }
  };
  const std::string own(api::StringAt(hook, {"metadata", "namespace"}));
  if (!own.empty()) search(own);
  if (found.empty()) {
    for (const DesiredObjectPtr& ns : desired_state.OfResource(std::string(api::kNamespaces))) {
      if (ns->key.name != own) search(ns->key.name);
    }
  }
  return found.size() == 1 ? found.front() : nullptr;
}

}  // namespace

std::string ReleaseOfRecord(const api::Key& record) {
  const std::string rest = record.name.substr(registry::kHelmRecordPrefix.size());
  return rest.substr(0, rest.rfind(".v"));
}

std::string_view StatusOfRecord(const DesiredObject& record) {
  const auto found = record.object->labels.find("status");
  return found == record.object->labels.end() ? std::string_view() : found->second;
}

DesiredObjectPtr LatestRecord(const DesiredState& desired_state, const std::string& ns,
                              std::string_view release) {
  std::vector<DesiredObjectPtr> records = RecordsIn(desired_state, ns, release);
  std::erase_if(records,
                [&](const DesiredObjectPtr& record) { return ReleaseOfRecord(record->key) != release; });
  // The names differ only in their last number.
  const auto by_number = [](const DesiredObjectPtr& record) {
    return std::pair(record->key.name.size(), std::string_view(record->key.name));
  };
  return records.empty() ? nullptr : std::ranges::max(records, {}, by_number);
}

DesiredObjectPtr RecordOfHook(const DesiredState& desired_state, const api::Json& hook) {
  return FindRecord(desired_state, hook, MayRunNow);
}

DesiredObjectPtr RecordOfEarlyDeleteHook(const DesiredState& desired_state, const api::Json& hook) {
  const std::string_view events = api::StringAt(hook, {"metadata", "annotations", kHookAnnotation});
  if (!events.contains("-delete") || RecordOfHook(desired_state, hook)) return nullptr;
  return FindRecord(desired_state, hook, [](const DesiredObject&, const api::Json&) { return true; });
}

}  // namespace kubefed::sync
