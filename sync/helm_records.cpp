#include "sync/helm_records.h"

#include <algorithm>

#include "federation/api/names.h"
#include "federation/api/status.h"
#include "federation/base/crypto.h"
#include "federation/base/gzip.h"
#include "federation/registry/resources.h"

namespace kubefed::sync {
namespace {

// A record holds at most 1 MiB, and manifests compress about twenty times.
constexpr size_t kMaxReleaseBytes = size_t{32} << 20U;

// Those in the namespace whose release's name starts like that.
std::vector<EntryPtr> RecordsIn(const Catalog& catalog, const std::string& ns, std::string_view start = "") {
  std::vector<EntryPtr> records;
  const std::string name = std::string(registry::kHelmRecordPrefix).append(start);
  for (const char* resource : {"secrets", "configmaps"})
    records.append_range(catalog.NamedLike({resource, ns, name}));
  std::erase_if(records, [](const EntryPtr& record) { return !record->object; });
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

bool Runs(const Entry& record, const api::Json& hook) {
  const std::string_view status = StatusOfRecord(record);
  const bool is_test = api::StringAt(hook, {"metadata", "annotations", kHookAnnotation}).starts_with("test");
  // `helm test` leaves the status alone, so only the hook's own namespace narrows the search for its release.
  const bool active =
      is_test ? status == "deployed" && record.key.ns == api::StringAt(hook, {"metadata", "namespace"})
              : status.starts_with("pending-") || status == "uninstalling";
  return active &&
         std::ranges::any_of(api::ArrayAt(Decode(*record.object), {"hooks"}), [&](const api::Json& listed) {
           return api::StringAt(listed, {"kind"}) == api::StringAt(hook, {"kind"}) &&
                  api::StringAt(listed, {"name"}) == api::StringAt(hook, {"metadata", "name"});
         });
}

}  // namespace

std::string ReleaseOfRecord(const api::Key& record) {
  const std::string rest = record.name.substr(registry::kHelmRecordPrefix.size());
  return rest.substr(0, rest.rfind(".v"));
}

std::string_view StatusOfRecord(const Entry& record) {
  const auto found = record.object->labels.find("status");
  return found == record.object->labels.end() ? std::string_view() : found->second;
}

EntryPtr LatestRecord(const Catalog& catalog, const std::string& ns, std::string_view release) {
  std::vector<EntryPtr> records = RecordsIn(catalog, ns, release);
  std::erase_if(records, [&](const EntryPtr& record) { return ReleaseOfRecord(record->key) != release; });
  // The names differ only in their last number.
  const auto by_number = [](const EntryPtr& record) {
    return std::pair(record->key.name.size(), std::string_view(record->key.name));
  };
  return records.empty() ? nullptr : std::ranges::max(records, {}, by_number);
}

EntryPtr RecordOfHook(const Catalog& catalog, const api::Json& hook) {
  std::vector<EntryPtr> found;
  const auto search = [&](const std::string& ns) {
    for (const EntryPtr& record : RecordsIn(catalog, ns)) {
      if (Runs(*record, hook) && record == LatestRecord(catalog, ns, ReleaseOfRecord(record->key)))
        found.push_back(record);
    }
  };
  const std::string own(api::StringAt(hook, {"metadata", "namespace"}));
  if (!own.empty()) search(own);
  if (found.empty()) {
    for (const EntryPtr& ns : catalog.OfResource(std::string(api::kNamespaces))) {
      if (ns->key.name != own) search(ns->key.name);
    }
  }
  return found.size() == 1 ? found.front() : nullptr;
}

}  // namespace kubefed::sync
