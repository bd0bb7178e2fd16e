#include "sync/observed.h"

#include "sync/kind_rules.h"

namespace kubefed::sync {
namespace {

size_t OwnedFields(const api::Key& key, const api::Json& object) {
  const std::string_view whole = RulesFor(key.resource).whole;
  size_t ours = 0;
  size_t intruded = 0;
  for (const api::Json& entry : api::ArrayAt(object, {"metadata", "managedFields"})) {
    const api::Json* fields = api::Find(entry, {"fieldsV1"});
    if (!fields) continue;
    if (api::StringAt(entry, {"manager"}) == kFieldManager &&
        api::StringAt(entry, {"operation"}) == "Apply") {
      ours = HashFields(*fields);
    } else if (!whole.empty() && api::Find(*fields, {"f:" + std::string(whole)})) {
      intruded = 1;
    }
  }
  return ours + intruded;
}

}  // namespace

api::Key KeyOf(std::string resource, const api::Json& object) {
  return {.resource = std::move(resource),
          .ns = std::string(api::StringAt(object, {"metadata", "namespace"})),
          .name = std::string(api::StringAt(object, {"metadata", "name"}))};
}

Observed Observe(const Federation& federation, const api::Key& key, const api::Json& object) {
  Observed observed{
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
    observed.report = std::make_shared<const Report>(Judge(key.resource, object));
  return observed;
}

size_t HashFields(const api::Json& fields_v1) { return std::hash<std::string>()(api::Serialize(fields_v1)); }

Observed Succeed(const Observed& previous, Observed next) {
  const bool same_object = previous.uid == next.uid;
  // A kind with a generation counts every change but those to status and metadata.
  const bool same_spec = next.generation != 0 && previous.generation == next.generation &&
                         previous.fields == next.fields && previous.mark == next.mark;
  next.trust =
      same_object && (previous.version == next.version || same_spec) ? previous.trust : Trust::kSuspect;
  return next;
}

bool IsOlder(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

}  // namespace kubefed::sync
