#include "sync/kinds/rollout_history.h"

#include <algorithm>
#include <charconv>

#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "sync/kinds/annotation_keys.h"
#include "sync/kinds/health.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::Ensure;
using api::Json;
using api::ObjectAt;
using api::StringAt;

constexpr std::string_view kNumberAnnotation = "deployment.kubernetes.io/revision";
constexpr int64_t kMostRecords = 100;

int64_t NumberOf(const Json& record) {
  const std::string_view text = StringAt(record, {"metadata", "annotations", kNumberAnnotation});
  int64_t number = api::IntAt(record, {"revision"}).value_or(0);
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

Json NewRecord(const api::Key& key, const Json& owner, const std::string& hash) {
  const std::string_view uid = StringAt(owner, {"metadata", "uid"});
  Json record = api::JsonObject{{"apiVersion", "apps/v1"}};
  Ensure(record, {"metadata"}) = api::JsonObject{{"name", key.name + hash}, {"namespace", key.ns}};
  Ensure(record, {"metadata", "labels"}) = ObjectAt(owner, {"spec", "template", "metadata", "labels"});
  Ensure(record, {"metadata", "labels", kRevisionOfLabel}) = uid;
  const Json reference = api::JsonObject{{"apiVersion", "apps/v1"},
                                         {"kind", StringAt(owner, {"kind"})},
                                         {"name", StringAt(owner, {"metadata", "name"})},
                                         {"uid", uid},
                                         {"controller", true}};
  Ensure(record, {"metadata", "ownerReferences"}) = api::JsonArray(1, reference);
  if (key.resource != kReplicaSets) {
    Ensure(record, {"kind"}) = "ControllerRevision";
    Ensure(record, {"data", "spec", "template"}) = ObjectAt(owner, {"spec", "template"});
    Ensure(record, {"data", "spec", "template", "$patch"}) = "replace";
    return record;
  }
  Ensure(record, {"kind"}) = "ReplicaSet";
  for (const std::string_view field : {"selector", "template"})
    Ensure(record, {"spec", field}) = ObjectAt(owner, {"spec", field});
  for (Json* labels : {&Ensure(record, {"spec", "selector", "matchLabels"}),
                       &Ensure(record, {"spec", "template", "metadata", "labels"})}) {
    Ensure(*labels, {"pod-template-hash"}) = hash;
  }
  Ensure(record, {"metadata", "labels", "pod-template-hash"}) = hash;
  return record;
}

// `undo` puts a ReplicaSet's annotations on the Deployment, so even old ones must carry today's placement.
void CopyAnnotations(const Json& owner, Json& record, bool newest, bool with_placement) {
  api::StringMap annotations = api::StringMapAt(newest ? owner : record, {"metadata", "annotations"});
  std::erase_if(annotations, [](const auto& entry) {
    return IsFederationKey(entry.first) || entry.first == api::kLastApplied;
  });
  for (const auto& [key, value] : api::StringMapAt(owner, {"metadata", "annotations"})) {
    if (with_placement && IsFederationKey(key)) annotations[key] = value;
  }
  api::Erase(record, {"metadata", "annotations"});
  for (const auto& [key, value] : annotations) Ensure(record, {"metadata", "annotations", key}) = value;
}

// Helm's legacy wait reads the newest ReplicaSet. It shows all ready or none, to spare the store.
void SetReplicas(const Json& owner, Json& record, bool newest) {
  const int64_t replicas = newest ? api::IntAt(owner, {"spec", "replicas"}).value_or(1) : 0;
  const Json* status = api::Find(owner, {"status"});
  const Json* available = status ? FindCondition(*status, "Available") : nullptr;
  const int64_t ready = available && StringAt(*available, {"status"}) == "True" ? replicas : 0;
  int64_t generation = api::IntAt(record, {"metadata", "generation"}).value_or(0);
  if (api::IntAt(record, {"spec", "replicas"}) != replicas) ++generation;
  Ensure(record, {"spec", "replicas"}) = replicas;
  Ensure(record, {"status"}) = api::JsonObject{{"replicas", replicas},
                                               {"fullyLabeledReplicas", replicas},
                                               {"readyReplicas", ready},
                                               {"availableReplicas", ready},
                                               {"observedGeneration", generation}};
}

}  // namespace

std::optional<api::Key> RevisionsOf(const api::Key& owner) {
  constexpr size_t kLongestPrefix = 240;
  const std::string_view resource = RulesFor(owner.resource).history_resource;
  if (resource.empty()) return std::nullopt;
  std::string prefix = owner.name.substr(0, kLongestPrefix);
  if (prefix.ends_with('.')) prefix.pop_back();
  return api::Key{.resource = std::string(resource), .ns = owner.ns, .name = prefix + "-"};
}

std::map<std::string, Json> ReviseRecords(const api::Key& key, const Json& owner,
                                          const std::vector<Json>& records) {
  const std::string content = std::string(StringAt(owner, {"metadata", "uid"})) +
                              api::Serialize(ObjectAt(owner, {"spec", "template"}));
  const std::string hash = base::EncodeHex(base::Sha256(content).substr(0, 5));
  const auto is_current = [&](const Json& record) {
    return StringAt(record, {"metadata", "name"}) == key.name + hash;
  };

  std::vector<Json> ordered = records;
  if (std::ranges::none_of(ordered, is_current)) ordered.push_back(NewRecord(key, owner, hash));
  std::ranges::sort(ordered, std::greater(),
                    [&](const Json& record) { return std::pair(is_current(record), NumberOf(record)); });
  // A template that returns becomes the newest revision again.
  const int64_t number = std::max(NumberOf(ordered[0]), ordered.size() > 1 ? NumberOf(ordered[1]) + 1 : 1);
  const int64_t old_ones =
      std::clamp<int64_t>(api::IntAt(owner, {"spec", "revisionHistoryLimit"}).value_or(10), 0, kMostRecords);
  ordered.resize(std::min<size_t>(ordered.size(), old_ones + 1));

  std::map<std::string, Json> revised;
  for (Json& record : ordered) {
    const bool newest = is_current(record);
    CopyAnnotations(owner, record, newest, key.resource == kReplicaSets);
    if (key.resource == kReplicaSets) SetReplicas(owner, record, newest);
    if (newest && key.resource == kReplicaSets)
      Ensure(record, {"metadata", "annotations", kNumberAnnotation}) = std::to_string(number);
    if (newest && key.resource != kReplicaSets) Ensure(record, {"revision"}) = number;
    std::string name(StringAt(record, {"metadata", "name"}));
    revised.emplace(std::move(name), std::move(record));
  }
  return revised;
}

}  // namespace kubefed::sync
