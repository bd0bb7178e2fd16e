#include "sync/reconciler/observed_copy.h"

#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

size_t OwnedFields(const api::Key& key, const api::Json& object) {
  const std::string_view exclusive_field = RulesFor(key.resource).exclusive_field;
  size_t ours = 0;
  size_t intruded = 0;
  for (const api::Json& entry : api::ArrayAt(object, {"metadata", "managedFields"})) {
    const api::Json* fields = api::Find(entry, {"fieldsV1"});
    if (!fields) continue;
    if (api::StringAt(entry, {"manager"}) == kFieldManager &&
        api::StringAt(entry, {"operation"}) == "Apply") {
      ours = HashFields(*fields);
    } else if (!exclusive_field.empty() && api::Find(*fields, {"f:" + std::string(exclusive_field)})) {
      intruded = 1;
    }
  }
  return ours + intruded;
}

}  // namespace

ObservedCopy Observe(const Federation& federation, const api::Key& key, const api::Json& object) {
  ObservedCopy observed{
      .uid = std::string(api::StringAt(object, {"metadata", "uid"})),
      .version = std::string(api::StringAt(object, {"metadata", "resourceVersion"})),
      .mark = ReadMark(federation, key, object),
      .generation = api::IntAt(object, {"metadata", "generation"}).value_or(0),
      .fields = OwnedFields(key, object),
      .terminating = !api::StringAt(object, {"metadata", "deletionTimestamp"}).empty(),
  };
  // Another federation has taken it over.
  if (!OwnerOf(object).empty() && OwnerOf(object) != federation.uid) observed.mark.reset();
  if (observed.mark && HasStatus(key.resource))
    observed.report = std::make_shared<const StatusReport>(AssessHealth(key.resource, object));
  return observed;
}

ObservedCopy WithEarnedTrust(const ObservedCopy& previous, ObservedCopy next) {
  const bool same_object = previous.uid == next.uid;
  // A kind with a generation counts every change but those to status and metadata.
  const bool same_spec = next.generation != 0 && previous.generation == next.generation &&
                         previous.fields == next.fields && previous.mark == next.mark;
  next.trust =
      same_object && (previous.version == next.version || same_spec) ? previous.trust : Trust::kSuspect;
  return next;
}

}  // namespace kubefed::sync
